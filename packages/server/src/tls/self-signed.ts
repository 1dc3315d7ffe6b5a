import { createPrivateKey, X509Certificate } from 'node:crypto';
import { mkdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, PodwrightError, type PluginHost } from '@podwright/contracts';
import { createCertificate } from '@podwright/x509';

interface Pem {
  cert: string;
  key: string;
}

interface PemFiles {
  certFile: string;
  keyFile: string;
}

export type KeyPair = Pem | PemFiles;

const HOUR_MS = 3_600_000;
const LIFETIME_MS = 365 * 24 * HOUR_MS;
const RENEW_BEFORE_MS = 30 * 24 * HOUR_MS;

/** Gives the node's own pair. The first call in its last 30 days replaces it. */
export async function selfSigned(host: PluginHost, directory: string | undefined): Promise<() => Promise<KeyPair>> {
  const { clock, log } = host;
  const isExpiring = (cert: X509Certificate): boolean => Date.parse(cert.validTo) - clock.now() < RENEW_BEFORE_MS;
  if (directory === undefined) {
    let pair = generate(host);
    return async () => (isExpiring(new X509Certificate(pair.cert)) ? (pair = generate(host)) : pair);
  }

  const files = { certFile: join(directory, 'kubelet.crt'), keyFile: join(directory, 'kubelet.key') };
  if (!(await stat(files.certFile).catch(() => undefined))) await store(directory, files, generate(host));
  let checkedAt = -Infinity;
  return async () => {
    if (Math.abs(clock.now() - checkedAt) < HOUR_MS) return files;
    checkedAt = clock.now();
    try {
      const cert = new X509Certificate(await readFile(files.certFile));
      // An operator may have put a certificate of their own under this name.
      if (!/^CN=.*-ca@\d+$/.test(cert.issuer)) return files;
      // A renewal that died between the two files has left a key that does not match.
      if (isExpiring(cert) || !cert.checkPrivateKey(createPrivateKey(await readFile(files.keyFile)))) {
        await store(directory, files, generate(host));
        log.info('Renewed the self-signed serving certificate');
      }
    } catch (error) {
      log.warn('Cannot renew the self-signed serving certificate', { error: messageOf(error) });
    }
    return files;
  };
}

/** As the kubelet makes it: a year's certificate for the node, followed by the throwaway CA that signed it. */
function generate({ node, clock }: PluginHost): Pem {
  // It begins an hour ago, for a caller whose clock is behind.
  const validity = { notBefore: clock.now() - HOUR_MS, notAfter: clock.now() + LIFETIME_MS };
  const stamp = Math.floor(clock.now() / 1000);
  const issuer = createCertificate({ purpose: 'authority', commonName: `${node.name}-ca@${stamp}`, ...validity });
  const { cert, key } = createCertificate({
    purpose: 'server',
    commonName: `${node.name}@${stamp}`,
    hosts: [node.name, ...node.ips],
    issuer,
    ...validity,
  });
  return { cert: cert + issuer.cert, key };
}

async function store(directory: string, { certFile, keyFile }: PemFiles, { cert, key }: Pem): Promise<void> {
  try {
    await mkdir(directory, { recursive: true, mode: 0o755 });
    // One that was left behind would keep its mode.
    await rm(`${keyFile}.new`, { force: true });
    await writeFile(`${keyFile}.new`, key, { mode: 0o600, flush: true });
    await writeFile(`${certFile}.new`, cert, { mode: 0o644, flush: true });
    // The certificate comes last, so a first start that dies here leaves nothing that the next would trust.
    await rename(`${keyFile}.new`, keyFile);
    await rename(`${certFile}.new`, certFile);
  } catch (cause) {
    const message = `Cannot keep a serving certificate in ${directory}: ${messageOf(cause)}. Name a folder that the agent may write to.`;
    throw new PodwrightError('operation-failed', message, { cause });
  }
}
