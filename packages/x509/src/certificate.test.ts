import { createPrivateKey, createPublicKey, verify, X509Certificate } from 'node:crypto';
import { expect, it } from 'vitest';
import { createCertificate, createSigningRequest } from './certificate';

const validity = { notBefore: Date.UTC(2049, 11, 31), notAfter: Date.UTC(2050, 0, 2) };
const subject = {
  commonName: 'system:node:edge',
  organisations: ['system:nodes'],
  hosts: ['edge', '192.0.2.1', 'fd00::7'],
};

it('makes a certificate that OpenSSL reads back, with dates on both sides of 2050', () => {
  const issuer = createCertificate({ purpose: 'authority', commonName: 'ca', ...validity });
  const { cert, key } = createCertificate({ purpose: 'server', issuer, ...subject, ...validity });
  const parsed = new X509Certificate(cert);
  expect(parsed).toMatchObject({
    subject: 'O=system:nodes\nCN=system:node:edge',
    subjectAltName: 'DNS:edge, IP Address:192.0.2.1, IP Address:FD00:0:0:0:0:0:0:7',
    validFrom: 'Dec 31 00:00:00 2049 GMT',
    validTo: 'Jan  2 00:00:00 2050 GMT',
  });
  expect(parsed.verify(new X509Certificate(issuer.cert).publicKey)).toBe(true);
  expect(parsed.checkPrivateKey(createPrivateKey(key))).toBe(true);
});

/** The elements in a constructed one, each with its header. */
function childrenOf(element: Buffer) {
  const headerOf = (bytes) => 2 + (bytes[1] > 0x80 ? bytes[1] - 0x80 : 0);
  const children = [];
  for (let rest = element.subarray(headerOf(element)); rest.length > 0;) {
    const header = headerOf(rest);
    const size = header + (header > 2 ? rest.readUIntBE(2, header - 2) : rest[1]);
    children.push(rest.subarray(0, size));
    rest = rest.subarray(size);
  }
  return children;
}

it('signs a request with the key that it holds', () => {
  const { request, key } = createSigningRequest(subject);
  const [body, , signature] = childrenOf(Buffer.from(request.replace(/-----.*-----/g, ''), 'base64'));
  expect(childrenOf(body)[2]).toEqual(createPublicKey(key).export({ type: 'spki', format: 'der' }));
  expect(verify('sha256', body, key, signature.subarray(3))).toBe(true);
});
