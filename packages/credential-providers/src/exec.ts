// The exec protocol. What a provider prints may be a secret, so none of it goes into an error.
import { spawn } from 'node:child_process';
import { messageOf, onAbort, PodwrightError, type RegistryCredentials } from '@podwright/contracts';
import { parseDuration } from '@podwright/pod-model';
import type { ProviderConfig } from './config';

const LONGEST_RESPONSE_BYTES = 1 << 20;

/** From the narrowest. */
export const CACHE_KEY_TYPES = ['Image', 'Registry', 'Global'] as const;

export interface Request {
  image: string;
  serviceAccountToken?: string;
  serviceAccountAnnotations?: Record<string, string>;
}

export interface Response {
  cacheKeyType: (typeof CACHE_KEY_TYPES)[number];
  cacheMs: number;
  /** Each `server` is a pattern of images. */
  credentials: RegistryCredentials[];
}

export type Exec = (config: ProviderConfig, request: Request, signal: AbortSignal) => Promise<Response>;

const failure = (why: string): Error => new PodwrightError('operation-failed', why);

export const execProvider: Exec = async (config, request, signal) => {
  const input = JSON.stringify({ apiVersion: config.apiVersion, kind: 'CredentialProviderRequest', ...request });
  return responseOf(await run(config, `${input}\n`, signal), config);
};

function run({ command, args, env }: ProviderConfig, input: string, signal: AbortSignal): Promise<string> {
  return new Promise((resolve, reject) => {
    // In a group of its own, so that a script's children are killed with it.
    const child = spawn(command, args, {
      env: { ...process.env, ...env },
      stdio: ['pipe', 'pipe', 'ignore'],
      detached: true,
    });
    const chunks: Buffer[] = [];
    let size = 0;
    function kill(error: Error): void {
      reject(error);
      child.stdout.destroy();
      try {
        if (child.pid) process.kill(-child.pid, 'SIGKILL');
      } catch {
        // It has ended.
      }
    }
    child.on('error', (error) => reject(failure(`it could not be run: ${messageOf(error)}`)));
    child.on('close', (code, killedBy) => {
      unlisten();
      if (code === 0) resolve(Buffer.concat(chunks).toString());
      else reject(failure(`it ended with ${killedBy ?? `exit code ${code}`}`));
    });
    child.stdout.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      if ((size += chunk.length) > LONGEST_RESPONSE_BYTES) kill(failure('it printed more than 1 MiB'));
    });
    // A provider need not read its request.
    child.stdin.on('error', () => {}).end(input);
    const unlisten = onAbort(signal, () => kill(signal.reason as Error));
  });
}

function responseOf(output: string, { apiVersion, defaultCacheMs }: ProviderConfig): Response {
  const response = fieldsOf(orFail(() => JSON.parse(output) as unknown, 'its answer is not JSON'));
  if (response.kind !== 'CredentialProviderResponse' || response.apiVersion !== apiVersion) {
    throw failure(`its answer is not a CredentialProviderResponse of ${apiVersion}`);
  }
  const cacheKeyType = CACHE_KEY_TYPES.find((type) => type === response.cacheKeyType);
  if (!cacheKeyType) throw failure(`its cacheKeyType is not one of ${CACHE_KEY_TYPES.join(', ')}`);
  const duration = (response.cacheDuration ?? undefined) as string | undefined;
  const credentials = Object.entries(fieldsOf(response.auth)).map(([server, entry]) => {
    const { username = '', password = '' } = fieldsOf(entry);
    if (typeof username === 'string' && typeof password === 'string') return { server, username, password };
    throw failure('a username or password in its answer is not text');
  });
  return { cacheKeyType, credentials, cacheMs: duration === undefined ? defaultCacheMs : cacheMsOf(duration) };
}

/** A provider that counts back from its token's expiry may give a negative duration. */
const cacheMsOf = (duration: string): number =>
  orFail(() => (duration.startsWith('-') ? 0 : parseDuration(duration)), 'its cacheDuration is not a duration');

const fieldsOf = (value: unknown): Record<string, unknown> => Object(value) as Record<string, unknown>;

function orFail<T>(read: () => T, why: string): T {
  try {
    return read();
  } catch {
    throw failure(why);
  }
}
