import { readFileSync, statSync } from 'node:fs';
import { createServer, type Server } from 'node:https';
import { createSecureContext, type SecureContextOptions } from 'node:tls';
import { messageOf, PodwrightError, type PluginHost } from '@podwright/contracts';
import { trustedFor } from '@podwright/x509';
import type { TlsOptions } from '../options';
import { selfSigned, type KeyPair } from './self-signed';

/** The kubelet's limit. The arguments of `kubectl exec` travel in the URL. */
const MAX_HEADER_BYTES = 2 ** 20;

/** An HTTPS server that follows its certificate, key and client CA as they are rotated. */
export async function createTlsServer(host: PluginHost, tls: TlsOptions, clientCaFile?: string): Promise<Server> {
  const pair = await keyPair(host, tls);
  const files = [...('certFile' in pair ? [pair.certFile, pair.keyFile] : []), ...(clientCaFile ? [clientCaFile] : [])];

  function load(): SecureContextOptions {
    try {
      const options = {
        ...('cert' in pair ? pair : { cert: readPem(pair.certFile), key: readPem(pair.keyFile) }),
        ca: clientCaFile ? readAuthorities(clientCaFile) : undefined,
        minVersion: tls.minVersion ?? 'TLSv1.2',
      };
      createSecureContext(options);
      return options;
    } catch (cause) {
      const message = `Cannot serve TLS with ${files.join(', ')}: ${messageOf(cause)}. Give PEM files, and the key that belongs to the certificate.`;
      throw new PodwrightError('invalid-config', message, { cause });
    }
  }

  let loaded = files.map(versionOf).join();
  // With no CA of ours, asking for a certificate would let in anyone whom a public CA vouches for.
  const server = createServer({
    ...load(),
    requestCert: Boolean(clientCaFile),
    rejectUnauthorized: false,
    maxHeaderSize: MAX_HEADER_BYTES,
  });
  // Looking just before each handshake is never late, and follows the swapped links that a watch would miss.
  return server.prependListener('connection', () => {
    const version = files.map(versionOf).join();
    if (version === loaded) return;
    loaded = version;
    try {
      server.setSecureContext(load());
      host.log.info('Loaded the rotated TLS files');
    } catch (error) {
      host.log.warn('Keeping the earlier TLS files', { error: messageOf(error) });
    }
  });
}

async function keyPair(host: PluginHost, { certFile, keyFile, certDirectory }: TlsOptions): Promise<KeyPair> {
  if (certFile && keyFile) return { certFile, keyFile };
  if (!certFile && !keyFile) return selfSigned(host, certDirectory);
  throw new PodwrightError(
    'invalid-config',
    'A TLS certificate file and its key file go together. Give both, or neither.',
  );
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

function versionOf(file: string): string {
  try {
    const { ino, size, ctimeNs } = statSync(file, { bigint: true });
    return `${ino}:${size}:${ctimeNs}`;
  } catch {
    return 'unreadable';
  }
}
