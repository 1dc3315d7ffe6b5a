import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { Clock } from '@podwright/contracts';

/** A certificate with its chain, and its key. Both are PEM. */
export interface KeyPair {
  cert: string;
  key: string;
  leaf: X509Certificate;
  notBefore: number;
  notAfter: number;
}

/** Each text may hold both, as the kubelet's files do. Throws unless the key is the certificate's. */
export function parseKeyPair(certText: string, keyText: string): KeyPair {
  const cert = certText.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g)?.join('\n');
  if (!cert) throw new Error('it holds no certificate');
  const leaf = new X509Certificate(cert);
  const key = createPrivateKey(keyText);
  if (!leaf.checkPrivateKey(key)) throw new Error("the key is not the certificate's");
  return {
    cert: `${cert}\n`,
    key: key.export({ type: 'pkcs8', format: 'pem' }).toString(),
    leaf,
    notBefore: Date.parse(leaf.validFrom),
    notAfter: Date.parse(leaf.validTo),
  };
}

export const isValid = ({ notAfter }: KeyPair, clock: Clock): boolean => notAfter > clock.now();

export const nodeUser = (nodeName: string): string => `system:node:${nodeName}`;

export function belongsTo(nodeName: string, { leaf }: KeyPair): boolean {
  return leaf.subject.split('\n').includes(`CN=${nodeUser(nodeName)}`);
}
