import { createHash } from 'node:crypto';
import { accessSync, constants, existsSync } from 'node:fs';
import { join } from 'node:path';
import { PodwrightError } from '@podwright/contracts';
import { configFolder, homeOf, readJson, readOptional, readUserConfig } from './user-config';

export interface Tls {
  ca?: string;
  cert?: string;
  key?: string;
  rejectUnauthorized: boolean;
}

export interface Endpoint {
  /** As the user would write it. */
  url: string;
  address: { path: string } | { host: string; port: number };
  tls?: Tls;
}

interface ContextMeta {
  Endpoints?: { docker?: { Host?: string; SkipTLSVerify?: boolean } };
}

/** In the order of the `docker` command: the given one, `DOCKER_HOST`, the current context, the usual sockets. */
export async function findEndpoint(given: string | undefined, env: NodeJS.ProcessEnv): Promise<Endpoint> {
  const url = given || env.DOCKER_HOST;
  if (url) {
    const wantsTls = env.DOCKER_TLS_VERIFY || env.DOCKER_TLS;
    const folder = env.DOCKER_CERT_PATH || configFolder(env);
    return parseEndpoint(url, wantsTls ? await readTls(folder, Boolean(env.DOCKER_TLS_VERIFY)) : undefined);
  }
  const context = env.DOCKER_CONTEXT || (await readUserConfig(env)).currentContext;
  if (context && context !== 'default') return endpointOfContext(String(context), join(configFolder(env), 'contexts'));
  const sockets = [
    '/var/run/docker.sock',
    join(env.XDG_RUNTIME_DIR || `/run/user/${process.getuid?.()}`, 'docker.sock'),
    join(homeOf(env), '.docker/run/docker.sock'),
  ];
  return parseEndpoint(`unix://${chooseSocket(sockets)}`);
}

/** The first that this user may open. Failing that, the one that makes the most useful error. */
export function chooseSocket(paths: string[]): string {
  const mayOpen = (path: string): boolean => {
    try {
      accessSync(path, constants.W_OK);
      return true;
    } catch {
      return false;
    }
  };
  return paths.find(mayOpen) ?? paths.find((path) => existsSync(path)) ?? paths[0]!;
}

async function endpointOfContext(name: string, contexts: string): Promise<Endpoint> {
  const id = createHash('sha256').update(name).digest('hex');
  const docker = (await readJson<ContextMeta>(join(contexts, 'meta', id, 'meta.json')))?.Endpoints?.docker;
  if (!docker?.Host) {
    throw new PodwrightError(
      'invalid-config',
      `There is no Docker context ${JSON.stringify(name)} in ${contexts}. Choose one with "docker context use".`,
    );
  }
  const tls = await readTls(join(contexts, 'tls', id, 'docker'), !docker.SkipTLSVerify);
  return parseEndpoint(String(docker.Host), tls.ca || tls.cert || docker.SkipTLSVerify ? tls : undefined);
}

async function readTls(folder: string, rejectUnauthorized: boolean): Promise<Tls> {
  const [ca, cert, key] = await Promise.all(
    ['ca', 'cert', 'key'].map((name) => readOptional(join(folder, `${name}.pem`))),
  );
  return { ca, cert, key, rejectUnauthorized };
}

export function parseEndpoint(url: string, tls?: Tls): Endpoint {
  const path = /^(?:unix:\/\/|(?=\/))(.+)$/.exec(url)?.[1];
  if (path) return { url, address: { path } };
  const full = url.includes('://') ? url : `tcp://${url}`;
  const { protocol, hostname, port } = URL.canParse(full) ? new URL(full) : { protocol: '', hostname: '', port: '' };
  if (protocol === 'tcp:' && hostname) {
    return { url, address: { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || (tls ? 2376 : 2375)) }, tls };
  }
  throw new PodwrightError(
    'invalid-config',
    `Podwright cannot use the Docker endpoint ${JSON.stringify(url)}. It takes unix:///path and tcp://host:port, and the daemon must see this machine's files.`,
  );
}
