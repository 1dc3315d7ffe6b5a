import { execFile } from 'node:child_process';
import { PodwrightError, type RegistryCredentials } from '@podwright/contracts';
import { readUserConfig } from '../engine/user-config';

// The key under which `docker login` files Docker Hub.
const HUB = 'https://index.docker.io/v1/';

function hostOf(server: string): string {
  const host = server.replace(/^https?:\/\//, '').split('/')[0]!;
  return /^(index\.|registry-1\.)?docker\.io$/.test(host) ? HUB : host;
}

/** What `docker login` stored for a registry, in `config.json` or with the helper that it names. */
export async function userCredentials(
  registry: string = HUB,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<RegistryCredentials | undefined> {
  const server = hostOf(registry);
  const { auths, credHelpers, credsStore } = await readUserConfig(env);
  const lookUp = <T>(entries: Record<string, T> | undefined): T | undefined =>
    Object.entries(entries ?? {}).find(([key]) => hostOf(key) === server)?.[1];

  const helper = lookUp(credHelpers) ?? credsStore;
  if (helper) return askHelper(helper, server, env, signal);
  const { auth, username, password, identitytoken } = lookUp(auths) ?? {};
  const [, user = username, secret = password] =
    /^([^:]*):(.*)$/s.exec(Buffer.from(String(auth ?? ''), 'base64').toString()) ?? [];
  return user || identitytoken ? { server, username: user, password: secret, identityToken: identitytoken } : undefined;
}

function askHelper(
  helper: string,
  server: string,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<RegistryCredentials | undefined> {
  const program = `docker-credential-${helper}`;
  return new Promise((resolve, reject) => {
    // What it printed may be a secret, so no error quotes it.
    const fail = (why: string): void => reject(new PodwrightError('operation-failed', `${program} ${why}`));
    if (!/^[\w.-]+$/.test(helper)) return fail('is not the name of a program');
    const child = execFile(program, ['get'], { env, signal, timeout: 60_000 }, (error, stdout) => {
      if (error && stdout.includes('credentials not found')) return resolve(undefined);
      if (error) return fail(error.code === 'ENOENT' ? 'is not on the PATH' : `failed (${error.code ?? error.signal})`);
      try {
        const { Username, Secret } = JSON.parse(stdout) as { Username?: string; Secret?: string };
        if (!Secret) return resolve(undefined);
        resolve(
          Username === '<token>' ? { server, identityToken: Secret } : { server, username: Username, password: Secret },
        );
      } catch {
        fail('did not answer with JSON');
      }
    });
    child.stdin?.on('error', () => {}).end(server);
  });
}
