import { generateKeyPairSync, randomBytes, sign, X509Certificate, type KeyObject } from 'node:crypto';
import { isIP, isIPv4 } from 'node:net';
import * as der from './der';

export interface Subject {
  commonName: string;
  organisations?: string[];
  /** The names and addresses that a server answers to. */
  hosts?: string[];
}

export interface CertificateOptions extends Subject {
  purpose: 'authority' | 'server' | 'client';
  notBefore: number;
  notAfter: number;
  /** Without one it signs itself. */
  issuer?: Certificate;
  /** Someone else's key to certify, in place of a new one. The certificate's `key` is then of no use. */
  publicKey?: KeyObject;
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
  extensionRequest: der.objectId('1.2.840.113549.1.9.14'),
  keyUsage: der.objectId('2.5.29.15'),
  subjectAltName: der.objectId('2.5.29.17'),
  basicConstraints: der.objectId('2.5.29.19'),
  extendedKeyUsage: der.objectId('2.5.29.37'),
  server: der.objectId('1.3.6.1.5.5.7.3.1'),
  client: der.objectId('1.3.6.1.5.5.7.3.2'),
};

const ALGORITHM = der.sequence(OID.ecdsaWithSha256);

/** A certificate for a new key. */
export function createCertificate(options: CertificateOptions): Certificate {
  const { publicKey, key } = generateKey();
  const subject = distinguishedName(options);
  const body = der.sequence(
    der.tagged(0xa0, der.integer(2)),
    // The leading 1 keeps the serial number positive and in its shortest form.
    der.integer(1, ...randomBytes(15)),
    ALGORITHM,
    options.issuer?.subject ?? subject,
    der.sequence(der.time(options.notBefore), der.time(options.notAfter)),
    subject,
    options.publicKey?.export({ type: 'spki', format: 'der' }) ?? publicKey,
    der.tagged(0xa3, der.sequence(...extensions(options))),
  );
  return { cert: der.pem('CERTIFICATE', signed(body, options.issuer?.key ?? key)), key, subject };
}

/** A PKCS #10 request for a new key. Both are PEM. */
export function createSigningRequest(subject: Subject): { request: string; key: string } {
  const { publicKey, key } = generateKey();
  const attributes = alternativeNames(subject).map((names) =>
    der.sequence(OID.extensionRequest, der.set(der.sequence(names))),
  );
  const body = der.sequence(der.integer(0), distinguishedName(subject), publicKey, der.tagged(0xa0, ...attributes));
  return { request: der.pem('CERTIFICATE REQUEST', signed(body, key)), key };
}

/** P-256 takes a millisecond, where an RSA key would hold up the agent's start. */
function generateKey(): { publicKey: Buffer; key: string } {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return {
    publicKey: publicKey.export({ type: 'spki', format: 'der' }),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}

function signed(body: Buffer, key: string): Buffer {
  return der.sequence(body, ALGORITHM, der.bitString(sign('sha256', body, key)));
}

function distinguishedName({ commonName, organisations = [] }: Subject): Buffer {
  const attribute = (id: Buffer, value: string): Buffer => der.set(der.sequence(id, der.utf8String(value)));
  const groups = organisations.map((name) => attribute(OID.organisation, name));
  return der.sequence(...groups, attribute(OID.commonName, commonName));
}

const critical = (id: Buffer, value: Buffer): Buffer => der.sequence(id, der.TRUE, der.octetString(value));
const plain = (id: Buffer, value: Buffer): Buffer => der.sequence(id, der.octetString(value));

function extensions(options: CertificateOptions): Buffer[] {
  if (options.purpose === 'authority') {
    const signsCertificates = der.bitString(Buffer.of(0x04), 2);
    return [critical(OID.keyUsage, signsCertificates), critical(OID.basicConstraints, der.sequence(der.TRUE))];
  }
  const signsHandshakes = der.bitString(Buffer.of(0x80), 7);
  return [
    critical(OID.keyUsage, signsHandshakes),
    plain(OID.extendedKeyUsage, der.sequence(OID[options.purpose])),
    ...alternativeNames(options),
  ];
}

/** One extension, or none: it may not be empty. */
function alternativeNames({ hosts = [] }: Subject): Buffer[] {
  const names = hosts.map((host) =>
    isIP(host) ? der.tagged(0x87, ipBytes(host)) : der.tagged(0x82, Buffer.from(host)),
  );
  return names.length > 0 ? [plain(OID.subjectAltName, der.sequence(...names))] : [];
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
 * Each certificate of a PEM bundle, marked as trusted to vouch for clients or servers. Unmarked, OpenSSL would trust only roots,
 * and a cluster's CA is often an intermediate of a company's.
 */
export function trustedFor(purpose: 'client' | 'server', bundle: string): string[] {
  const trust = der.sequence(der.sequence(OID[purpose]));
  const blocks = bundle.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g) ?? [];
  return blocks.map((block) => der.pem('TRUSTED CERTIFICATE', Buffer.concat([new X509Certificate(block).raw, trust])));
}
