import { readFileSync, statSync } from 'node:fs';
import { createServer, type Server } from 'node:https';
import { createSecureContext, type SecureContextOptions } from 'node:tls';
import { messageOf, PodwrightError, SERVING_CERTIFICATE, type PluginHost } from '@podwright/contracts';
import { trustedFor } from '@podwright/x509';
import type { TlsOptions } from '../options';
import { selfSigned, type KeyPair } from './self-signed';

/** The kubelet's limit. The command of an exec travels in the URL. */
const MAX_HEADER_BYTES = 2 ** 20;

/** An HTTPS server that follows its certificate, key and client CA as they are rotated. */
export function createTlsServer(host: PluginHost, tls: TlsOptions, clientCaFile?: string): Server {
  const currentPair = keySource(host, tls);
  const filesOf = (pair?: KeyPair): string[] => [
    ...(pair && 'certFile' in pair ? [pair.certFile, pair.keyFile] : []),
    ...(clientCaFile ? [clientCaFile] : []),
  ];
  const versionOf = (pair?: KeyPair): string =>
    [pair && 'cert' in pair ? pair.cert : '', ...filesOf(pair).map(fileVersion)].join();

  /** With no pair, every handshake fails. */
  function load(pair?: KeyPair): SecureContextOptions {
    try {
      const { cert, key } =
        pair && 'certFile' in pair ? { cert: readPem(pair.certFile), key: readPem(pair.keyFile) } : (pair ?? {});
      const ca = clientCaFile ? readAuthorities(clientCaFile) : undefined;
      const options = { cert, key, ca, minVersion: tls.minVersion ?? 'TLSv1.2' };
      createSecureContext(options);
      return options;
    } catch (cause) {
      const message = `Cannot serve TLS with ${filesOf(pair).join(', ') || 'the certificate of a plugin'}: ${messageOf(cause)}. Give PEM files, and the key that belongs to the certificate.`;
      throw new PodwrightError('invalid-config', message, { cause });
    }
  }

  const first = currentPair();
  let loaded = versionOf(first);
  const server = createServer({
    ...load(first),
    // With no CA of ours, asking for a certificate would let in anyone whom a public CA vouches for.
    requestCert: Boolean(clientCaFile),
    rejectUnauthorized: false,
    maxHeaderSize: MAX_HEADER_BYTES,
  });
  // Checking just before each handshake is never late, and follows the swapped links that a watch would miss.
  return server.prependListener('connection', () => {
    try {
      const pair = currentPair();
      const version = versionOf(pair);
      if (version === loaded) return;
      loaded = version;
      server.setSecureContext(load(pair));
      host.log.info('Loaded the rotated TLS files');
    } catch (error) {
      host.log.warn('Keeping the earlier TLS files', { error: messageOf(error) });
    }
  });
}

function keySource(host: PluginHost, { certFile, keyFile, certDirectory }: TlsOptions): () => KeyPair | undefined {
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
function readPem(file: string): string {
  const text = readFileSync(file, 'utf8');
  if (!text.includes('-----BEGIN ')) throw new Error(`${file} is not PEM`);
  return text;
}

function readAuthorities(file: string): string[] {
  const authorities = trustedFor('client', readPem(file));
  if (authorities.length === 0) throw new Error(`${file} holds no certificate`);
  return authorities;
}

function fileVersion(file: string): string {
  try {
    const { ino, size, ctimeNs } = statSync(file, { bigint: true });
    return `${ino}:${size}:${ctimeNs}`;
  } catch {
    return 'unreadable';
  }
}
