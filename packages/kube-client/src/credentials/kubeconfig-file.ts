import { readFile } from 'node:fs/promises';
import type { OutgoingHttpHeaders } from 'node:http';
import { createSecureContext } from 'node:tls';
import { messageOf, withDeadline, type ClientCertificate } from '@podwright/contracts';
import type { Scope } from '../scope';
import { PLUGIN_TIMEOUT_MS, REREAD_MS, sharedAccess, type Access, type Credentials } from './credentials';
import { runExecPlugin, type Grant } from './exec-plugin';
import { badKubeconfig, parseKubeconfig, type Context, type UserEntry } from './kubeconfig';
import { proxyFor } from './proxy';

const REREAD_TIMEOUT_MS = 2000;

/** A kubeconfig with the files that it names. */
export interface KubeconfigFile extends Context {
  text: string;
  proxy?: URL;
  ca?: string;
  cert?: string;
  key?: string;
  token?: string;
}

/** Rejects with `invalid-config` if the files are of no use now. Later, the last good ones outlive a bad rotation. */
export async function fileCredentials(
  file: string,
  { clock, log, signal }: Scope,
  certificate?: ClientCertificate,
): Promise<Credentials> {
  let loaded = await readKubeconfig(file, { certificateFile: certificate?.file() });
  let readAt = clock.monotonic();
  let rereading: Promise<void> | undefined;
  let problem: string | undefined;
  let grant: Grant | undefined;

  async function reread(): Promise<void> {
    readAt = clock.monotonic();
    try {
      const next = await readKubeconfig(file, { certificateFile: certificate?.file(), before: loaded });
      if (next.text !== loaded.text) grant = undefined;
      loaded = next;
      problem = undefined;
    } catch (error) {
      if (problem === messageOf(error)) return;
      problem = messageOf(error);
      log.warn('Keeping the credentials that were read before', { error: problem });
    }
  }

  async function renewGrant(): Promise<void> {
    const { cluster, ca, user } = loaded;
    const { exec, 'auth-provider': provider } = user;
    const deadline = { clock, signal, ms: PLUGIN_TIMEOUT_MS, what: "The kubeconfig's credential plugin" };
    if (exec) grant = await withDeadline(deadline, (signal) => runExecPlugin({ exec, cluster, ca, signal }));
    else if (provider) {
      // Only this kind of credential pays for client-node's memory and start time.
      const { askAuthProvider } = await import('./auth-provider');
      grant = await withDeadline(deadline, (signal) => askAuthProvider(provider, signal));
    }
  }

  async function access(): Promise<Access> {
    if (!rereading && clock.monotonic() - readAt >= REREAD_MS) {
      rereading = reread().finally(() => (rereading = undefined));
      // A node whose disk hangs must still be able to say so.
      await withDeadline({ clock, ms: REREAD_TIMEOUT_MS, what: 'Reading the credentials' }, () => rereading).catch(
        () => {},
      );
    }
    const { server, proxy, ca, cluster, user } = loaded;
    const secure = server.protocol === 'https:';
    if (secure && !loaded.token && (!grant || grant.expiresAt <= clock.now())) await renewGrant();
    const { cert, key } = grant?.cert ? grant : loaded;
    const rejectUnauthorized = cluster['insecure-skip-tls-verify'] !== true;
    const tls = { ca, cert, key, servername: cluster['tls-server-name'], rejectUnauthorized };
    return { route: { server, proxy, tls }, headers: headersFor(user, loaded.token ?? grant?.token) };
  }

  return {
    current: sharedAccess(access),
    invalidate(why) {
      readAt = -Infinity;
      if (why === 'refused') grant = undefined;
    },
  };
}

interface ReadOptions {
  /** A certificate and its key, in place of the user's. */
  certificateFile?: string;
  /** What is unchanged since this is not checked again. */
  before?: KubeconfigFile;
}

/** Rejects with `invalid-config` if it cannot be used. */
export async function readKubeconfig(
  file: string,
  { certificateFile, before }: ReadOptions = {},
): Promise<KubeconfigFile> {
  const read = (path: string): Promise<string> =>
    readFile(path, 'utf8').catch((error: unknown) => Promise.reject(badKubeconfig(file, messageOf(error))));
  const pem = async (data?: string, path?: string): Promise<string | undefined> =>
    data ? Buffer.from(String(data), 'base64').toString() : path ? read(path) : undefined;

  const text = await read(file);
  const { server, cluster, user } = before?.text === text ? before : parseKubeconfig(text, file);
  const [ca, cert, key, token] = await Promise.all([
    pem(cluster['certificate-authority-data'], cluster['certificate-authority']),
    certificateFile ? read(certificateFile) : pem(user['client-certificate-data'], user['client-certificate']),
    certificateFile ? read(certificateFile) : pem(user['client-key-data'], user['client-key']),
    user.tokenFile ? read(user.tokenFile).then((content) => content.trim()) : user.token || undefined,
  ]);
  if (ca === '' || cert === '' || key === '' || token === '')
    throw badKubeconfig(file, 'a file that it names is empty');
  if (cert && !key) throw badKubeconfig(file, 'the user has a client certificate and no client-key');
  try {
    if (cert !== before?.cert || key !== before?.key) createSecureContext({ ca, cert, key });
  } catch (error) {
    throw badKubeconfig(file, `the client certificate and key cannot be used (${messageOf(error)})`);
  }
  const proxy = proxyFor(server, cluster['proxy-url'], process.env);
  return { text, server, cluster, user, proxy, ca, cert, key, token };
}

function headersFor(user: UserEntry, token: string | undefined): OutgoingHttpHeaders {
  const basic = user.username && `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`;
  const headers: [string, string | string[] | undefined][] = [
    ['authorization', token ? `Bearer ${token}` : basic],
    ['impersonate-user', user.as],
    ['impersonate-uid', user['as-uid']],
    ['impersonate-group', user['as-groups']],
  ];
  for (const [name, values] of Object.entries(user['as-user-extra'] ?? {})) {
    headers.push([`impersonate-extra-${encodeURIComponent(name)}`, values]);
  }
  return Object.fromEntries(headers.filter(([, value]) => value?.length));
}
