import { dirname, resolve } from 'node:path';
import { PodwrightError } from '@podwright/contracts';
import { parseDocument } from 'yaml';

export interface ClusterEntry {
  server?: string;
  'certificate-authority'?: string;
  'certificate-authority-data'?: string;
  'insecure-skip-tls-verify'?: boolean;
  'tls-server-name'?: string;
  'proxy-url'?: string;
  extensions?: { name: string; extension: unknown }[];
}

export interface ExecEntry {
  apiVersion: string;
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  installHint?: string;
  provideClusterInfo?: boolean;
}

export interface UserEntry {
  'client-certificate'?: string;
  'client-certificate-data'?: string;
  'client-key'?: string;
  'client-key-data'?: string;
  token?: string;
  tokenFile?: string;
  username?: string;
  password?: string;
  as?: string;
  'as-uid'?: string;
  'as-groups'?: string[];
  'as-user-extra'?: Record<string, string[]>;
  exec?: ExecEntry;
  'auth-provider'?: { name: string; config?: Record<string, string> };
}

/** The current context of a kubeconfig. Its paths are absolute. */
export interface Context {
  server: URL;
  cluster: ClusterEntry;
  user: UserEntry;
}

type Fields = Record<string, unknown>;

const isFields = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

export function badKubeconfig(file: string, problem: string): PodwrightError {
  return new PodwrightError('invalid-config', `${file}: ${problem}. Check it with kubectl --kubeconfig.`);
}

/** Throws `invalid-config`, with a message that quotes none of the file's secrets. */
export function parseKubeconfig(text: string, file: string): Context {
  const config = parseYaml(text, file);
  const entry = (kind: 'context' | 'cluster' | 'user', name: unknown): Fields => {
    const list = config[`${kind}s`];
    const found = Array.isArray(list) ? list.filter(isFields).find((item) => item.name === name) : undefined;
    if (!found) throw badKubeconfig(file, `there is no ${kind} named ${JSON.stringify(name)}`);
    return isFields(found[kind]) ? found[kind] : {};
  };
  if (!config['current-context']) throw badKubeconfig(file, 'current-context is not set');
  const context = entry('context', config['current-context']);
  const cluster = entry('cluster', context.cluster);
  const user = context.user ? entry('user', context.user) : {};

  const anchor = (fields: Fields, key: string): void => {
    const path = fields[key];
    if (path && typeof path !== 'string') throw badKubeconfig(file, `${key} is not a path`);
    if (path) fields[key] = resolve(dirname(file), path as string);
  };
  anchor(cluster, 'certificate-authority');
  for (const key of ['client-certificate', 'client-key', 'tokenFile']) anchor(user, key);
  if (isFields(user.exec)) {
    const { command } = user.exec;
    if (typeof command !== 'string' || !command) throw badKubeconfig(file, 'exec.command is not set');
    // A bare name is looked up on the PATH.
    if (command.includes('/')) anchor(user.exec, 'command');
  }
  return { server: serverOf(cluster, user, file), cluster, user };
}

function parseYaml(text: string, file: string): Fields {
  const document = parseDocument(text, { version: '1.1', uniqueKeys: false, logLevel: 'error' });
  const [error] = document.errors;
  if (error) throw badKubeconfig(file, `line ${error.linePos?.[0].line ?? 1} is not valid YAML (${error.code})`);
  try {
    // The copy parts entries that share an anchor, and refuses one that contains itself.
    const config: unknown = JSON.parse(JSON.stringify(document.toJS()));
    return isFields(config) ? config : {};
  } catch {
    throw badKubeconfig(file, 'its YAML aliases cannot be resolved');
  }
}

function serverOf(cluster: ClusterEntry, user: UserEntry, file: string): URL {
  const { server } = cluster;
  if (typeof server !== 'string' || !server) throw badKubeconfig(file, 'the current cluster has no server');
  const wantsTls =
    cluster['certificate-authority'] ||
    cluster['certificate-authority-data'] ||
    cluster['insecure-skip-tls-verify'] ||
    user['client-certificate'] ||
    user['client-certificate-data'];
  const url = server.includes('://') ? server : `${wantsTls ? 'https' : 'http'}://${server}`;
  if (/^https?:/i.test(url) && URL.canParse(url)) return new URL(url);
  throw badKubeconfig(file, `the server ${JSON.stringify(server)} is not an http or https URL`);
}
