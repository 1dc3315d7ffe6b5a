import { generateKeyPairSync, randomBytes, sign, X509Certificate } from 'node:crypto';
import { isIP, isIPv4 } from 'node:net';
import * as der from './der';

export interface CertificateRequest {
  purpose: 'authority' | 'server' | 'client';
  commonName: string;
  organisations?: string[];
  /** The names and addresses that a server answers to. */
  hosts?: string[];
  notBefore: number;
  notAfter: number;
  /** Without one it signs itself. */
  issuer?: Certificate;
}

export interface Certificate {
  /** Both PEM. */
  cert: string;
  key: string;
  subject: Buffer;
}

const OID = {
  ecdsaWithSha256: der.objectId('1.2.840.10045.4.3.2'),
  commonName: der.objectId('2.5.4.3'),
  organisation: der.objectId('2.5.4.10'),
  keyUsage: der.objectId('2.5.29.15'),
  subjectAltName: der.objectId('2.5.29.17'),
  basicConstraints: der.objectId('2.5.29.19'),
  extendedKeyUsage: der.objectId('2.5.29.37'),
  server: der.objectId('1.3.6.1.5.5.7.3.1'),
  client: der.objectId('1.3.6.1.5.5.7.3.2'),
};

/** With a P-256 key, which takes a millisecond to make where an RSA key would hold up the agent's start. */
export function createCertificate(request: CertificateRequest): Certificate {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const attribute = (id: Buffer, value: string): Buffer => der.set(der.sequence(id, der.utf8String(value)));
  const organisations = (request.organisations ?? []).map((name) => attribute(OID.organisation, name));
  const subject = der.sequence(...organisations, attribute(OID.commonName, request.commonName));
  const algorithm = der.sequence(OID.ecdsaWithSha256);
  const body = der.sequence(
    der.tagged(0xa0, der.integer(2)),
    // The leading 1 keeps the serial number positive and in its shortest form.
    der.integer(1, ...randomBytes(15)),
    algorithm,
    request.issuer?.subject ?? subject,
    der.sequence(der.time(request.notBefore), der.time(request.notAfter)),
    subject,
    publicKey.export({ type: 'spki', format: 'der' }),
    der.tagged(0xa3, der.sequence(...extensions(request))),
  );
  const signature = sign('sha256', body, request.issuer?.key ?? privateKey);
  return {
    cert: der.pem('CERTIFICATE', der.sequence(body, algorithm, der.bitString(signature))),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
    subject,
  };
}

function extensions({ purpose, hosts = [] }: CertificateRequest): Buffer[] {
  const critical = (id: Buffer, value: Buffer): Buffer => der.sequence(id, der.TRUE, der.octetString(value));
  const plain = (id: Buffer, value: Buffer): Buffer => der.sequence(id, der.octetString(value));
  if (purpose === 'authority') {
    const signsCertificates = der.bitString(Buffer.of(0x04), 2);
    return [critical(OID.keyUsage, signsCertificates), critical(OID.basicConstraints, der.sequence(der.TRUE))];
  }
  const names = hosts.map((host) =>
    isIP(host) ? der.tagged(0x87, ipBytes(host)) : der.tagged(0x82, Buffer.from(host)),
  );
  const signsHandshakes = der.bitString(Buffer.of(0x80), 7);
  return [
    critical(OID.keyUsage, signsHandshakes),
    plain(OID.extendedKeyUsage, der.sequence(OID[purpose])),
    ...(names.length > 0 ? [plain(OID.subjectAltName, der.sequence(...names))] : []),
  ];
}

function ipBytes(ip: string): Buffer {
  if (isIPv4(ip)) return Buffer.from(ip.split('.').map(Number));
  // A URL spells an address in hexadecimal groups alone, with at most one gap.
  const halves = new URL(`http://[${ip.replace(/%.*/, '')}]`).hostname.slice(1, -1).split('::');
  const [head = '', tail = ''] = halves.map((half) =>
    half.replace(/(\w+):?/g, (_, group: string) => group.padStart(4, '0')),
  );
  return Buffer.from(head + tail.padStart(32 - head.length, '0'), 'hex');
}

/**
 * Each certificate of a PEM bundle, marked as trusted to vouch for clients. Unmarked, OpenSSL would trust only roots,
 * and a cluster's CA is often an intermediate of a company's.
 */
export function trustedForClients(bundle: string): string[] {
  const trust = der.sequence(der.sequence(OID.client));
  const blocks = bundle.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g) ?? [];
  return blocks.map((block) => der.pem('TRUSTED CERTIFICATE', Buffer.concat([new X509Certificate(block).raw, trust])));
}
