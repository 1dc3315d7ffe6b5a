import { readFile, stat } from 'node:fs/promises';
import { createServer, type Server } from 'node:https';
import { createSecureContext, type SecureContextOptions } from 'node:tls';
import {
  messageOf,
  PodwrightError,
  SERVING_CERTIFICATE,
  withDeadline,
  type MaybeAsync,
  type PluginHost,
} from '@podwright/contracts';
import { trustedFor } from '@podwright/x509';
import type { TlsOptions } from '../options';
import { selfSigned, type KeyPair } from './self-signed';

/** The kubelet's limit. The command of an exec travels in the URL. */
const MAX_HEADER_BYTES = 2 ** 20;
const DISK_WAIT_MS = 1000;

export interface TlsServer {
  server: Server;
  /**
   * Call it before each handshake: that is never late, and follows the swapped links that a watch would miss. A disk
   * that hangs holds up one call, for a second, and takes one thread. It never rejects.
   */
  refresh: () => Promise<void>;
}

/** An HTTPS server that follows its certificate, key and client CA as they are rotated. */
export async function createTlsServer(host: PluginHost, tls: TlsOptions, clientCaFile?: string): Promise<TlsServer> {
  const currentPair = await keySource(host, tls);
  const filesOf = (pair?: KeyPair): string[] => [
    ...(pair && 'certFile' in pair ? [pair.certFile, pair.keyFile] : []),
    ...(clientCaFile ? [clientCaFile] : []),
  ];

  async function versionOf(pair?: KeyPair): Promise<string> {
    const parts = [pair && 'cert' in pair ? pair.cert : ''];
    for (const file of filesOf(pair)) parts.push(await fileVersion(file));
    return parts.join();
  }

  /** With no pair, every handshake fails. */
  async function load(pair?: KeyPair): Promise<SecureContextOptions> {
    try {
      const { cert, key } =
        pair && 'certFile' in pair
          ? { cert: await readPem(pair.certFile), key: await readPem(pair.keyFile) }
          : (pair ?? {});
      const ca = clientCaFile ? await readAuthorities(clientCaFile) : undefined;
      const options = { cert, key, ca, minVersion: tls.minVersion ?? 'TLSv1.2' };
      createSecureContext(options);
      return options;
    } catch (cause) {
      const message = `Cannot serve TLS with ${filesOf(pair).join(', ') || 'the certificate of a plugin'}: ${messageOf(cause)}. Give PEM files, and the key that belongs to the certificate.`;
      throw new PodwrightError('invalid-config', message, { cause });
    }
  }

  const first = await currentPair();
  let loaded = await versionOf(first);
  const server = createServer({
    ...(await load(first)),
    // With no CA of ours, asking for a certificate would let in anyone whom a public CA vouches for.
    requestCert: Boolean(clientCaFile),
    rejectUnauthorized: false,
    maxHeaderSize: MAX_HEADER_BYTES,
  });

  async function loadIfChanged(): Promise<void> {
    try {
      const pair = await currentPair();
      const version = await versionOf(pair);
      if (version === loaded) return;
      loaded = version;
      server.setSecureContext(await load(pair));
      host.log.info('Loaded the rotated TLS files');
    } catch (error) {
      host.log.warn('Keeping the earlier TLS files', { error: messageOf(error) });
    }
  }

  let checking: Promise<void> | undefined;
  async function refresh(): Promise<void> {
    if (checking) return;
    checking = loadIfChanged().finally(() => (checking = undefined));
    await withDeadline({ clock: host.clock, ms: DISK_WAIT_MS, what: 'the TLS files' }, () => checking).catch(() => {});
  }
  return { server, refresh };
}

async function keySource(
  host: PluginHost,
  { certFile, keyFile, certDirectory }: TlsOptions,
): Promise<() => MaybeAsync<KeyPair | undefined>> {
  if (certFile && keyFile) return () => ({ certFile, keyFile });
  if (certFile || keyFile) {
    throw new PodwrightError(
      'invalid-config',
      'A TLS certificate file and its key file go together. Give both, or neither.',
    );
  }
  const issued = host.find(SERVING_CERTIFICATE);
  return issued ? () => issued.current() : selfSigned(host, certDirectory);
}

/** Node takes an empty certificate or key for none at all. */
async function readPem(file: string): Promise<string> {
  const text = await readFile(file, 'utf8');
  if (!text.includes('-----BEGIN ')) throw new Error(`${file} is not PEM`);
  return text;
}

async function readAuthorities(file: string): Promise<string[]> {
  const authorities = trustedFor('client', await readPem(file));
  if (authorities.length === 0) throw new Error(`${file} holds no certificate`);
  return authorities;
}

async function fileVersion(file: string): Promise<string> {
  try {
    const { ino, size, ctimeNs } = await stat(file, { bigint: true });
    return `${ino}:${size}:${ctimeNs}`;
  } catch {
    return 'unreadable';
  }
}
