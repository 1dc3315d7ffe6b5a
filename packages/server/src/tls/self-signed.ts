import { existsSync } from 'node:fs';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, PodwrightError, type PluginHost } from '@podwright/contracts';
import { createCertificate } from '@podwright/x509';

export type KeyPair = { cert: string; key: string } | { certFile: string; keyFile: string };

const HOUR_MS = 3_600_000;

/** As the kubelet makes it: a year's certificate for the node, followed by the throwaway CA that signed it. */
export async function selfSigned({ node, clock }: PluginHost, directory: string | undefined): Promise<KeyPair> {
  const make = (): { cert: string; key: string } => {
    // It begins an hour ago, for a caller whose clock is behind.
    const validity = { notBefore: clock.now() - HOUR_MS, notAfter: clock.now() + 365 * 24 * HOUR_MS };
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
  };
  if (directory === undefined) return make();

  const files = { certFile: join(directory, 'kubelet.crt'), keyFile: join(directory, 'kubelet.key') };
  if (existsSync(files.certFile)) return files;
  const { cert, key } = make();
  try {
    await mkdir(directory, { recursive: true, mode: 0o755 });
    // The certificate comes last and whole, so a start that dies here leaves nothing that the next would trust.
    await writeFile(files.keyFile, key, { mode: 0o600, flush: true });
    await writeFile(`${files.certFile}.new`, cert, { mode: 0o644, flush: true });
    await rename(`${files.certFile}.new`, files.certFile);
  } catch (cause) {
    const message = `Cannot keep a serving certificate in ${directory}: ${messageOf(cause)}. Name a folder that the agent may write to.`;
    throw new PodwrightError('operation-failed', message, { cause });
  }
  return files;
}
