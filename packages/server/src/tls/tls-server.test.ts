import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { connect } from 'node:tls';
import { provide, SERVING_CERTIFICATE } from '@podwright/contracts';
import { expect, it } from 'vitest';
import { certificate, DAY_MS, folder, startServer } from '../server.test-kit';

async function served(port: number, options = {}) {
  const socket = connect({ host: '127.0.0.1', port, rejectUnauthorized: false, ...options });
  await once(socket, 'secureConnect');
  const peer = socket.getPeerX509Certificate()!;
  socket.destroy();
  return peer;
}

it('signs a certificate for the node when it is given none, and keeps it across starts', async () => {
  const certDirectory = `${folder().path}/pki`;
  const first = await startServer({ tls: { certDirectory } });
  const ca = readFileSync(`${certDirectory}/kubelet.crt`);
  const peer = await served(first.port, { ca, rejectUnauthorized: true });
  expect(peer.subject).toMatch(/^CN=node-1@\d+$/);
  expect(peer.subjectAltName).toBe('DNS:node-1, IP Address:127.0.0.1, IP Address:FD00:0:0:0:0:0:0:7');
  expect(statSync(`${certDirectory}/kubelet.key`).mode & 0o777).toBe(0o600);
  const second = await startServer({ tls: { certDirectory } });
  expect((await served(second.port)).fingerprint).toBe(peer.fingerprint);
});

it.each(['in a folder', 'in memory'])('renews its own certificate %s, 30 days before it expires', async (where) => {
  const certDirectory = where === 'in a folder' ? folder().path : undefined;
  const { port, clock } = await startServer({ tls: { certDirectory } });
  const first = await served(port);
  await clock.advance(334 * DAY_MS);
  expect((await served(port)).fingerprint).toBe(first.fingerprint);
  await clock.advance(2 * DAY_MS);
  expect(Date.parse((await served(port)).validTo) - clock.now()).toBeGreaterThan(364 * DAY_MS);
});

it('starts after a renewal that died between the key and the certificate', async () => {
  const certDirectory = folder().path;
  await startServer({ tls: { certDirectory } });
  writeFileSync(`${certDirectory}/kubelet.key`, certificate({}).key);
  expect((await served((await startServer({ tls: { certDirectory } })).port)).subject).toMatch(/^CN=node-1@/);
});

it("never replaces an operator's certificate that has the same file name", async () => {
  const { path, write } = folder();
  const { cert, key } = certificate({ purpose: 'server', commonName: 'ours' });
  write('kubelet.crt', cert);
  write('kubelet.key', key);
  expect((await served((await startServer({ tls: { certDirectory: path } })).port)).subject).toBe('CN=ours');
});

it("serves a plugin's certificate, and nothing until there is one", async () => {
  let pair;
  const { port } = await startServer({ services: [provide(SERVING_CERTIFICATE, () => ({ current: () => pair }))] });
  await expect(served(port)).rejects.toThrow(/handshake failure/);
  for (const commonName of ['first', 'second']) {
    pair = certificate({ purpose: 'server', commonName });
    expect((await served(port)).subject).toBe(`CN=${commonName}`);
  }
});

it('serves a rotated pair at once, and the old one while only half is written', async () => {
  const { write } = folder();
  const [old, fresh] = ['old', 'the new one'].map((commonName) => certificate({ purpose: 'server', commonName }));
  const { port, warnings } = await startServer({
    tls: { certFile: write('crt', old.cert), keyFile: write('key', old.key) },
  });
  write('crt', fresh.cert);
  expect((await served(port)).subject).toBe('CN=old');
  expect(warnings).toEqual(['Keeping the earlier TLS files']);
  write('key', `${fresh.key}\n`);
  expect((await served(port)).subject).toBe('CN=the new one');
});

it('serves the pair that it has while a read of the files hangs', async () => {
  const { write } = folder();
  const { cert, key } = certificate({ purpose: 'server', commonName: 'old' });
  const certFile = write('crt', cert);
  const { port, clock } = await startServer({ tls: { certFile, keyFile: write('key', key) } });
  rmSync(certFile);
  execFileSync('mkfifo', [certFile]);
  const first = served(port);
  // This resolves once the server has opened the other end.
  const writer = await open(certFile, 'w');
  try {
    await clock.advance(1000);
    expect([(await first).subject, (await served(port)).subject]).toEqual(['CN=old', 'CN=old']);
  } finally {
    await writer.close();
  }
});

it('follows a rotated client CA, and keeps the old one over an empty file', async () => {
  const { write } = folder();
  const [old, fresh] = ['old', 'the new one'].map((commonName) => certificate({ purpose: 'authority', commonName }));
  const { get } = await startServer({ authentication: { clientCaFile: write('ca', old.cert) } });
  const statuses = () =>
    Promise.all([old, fresh].map(async (issuer) => (await get('/pods', certificate({ issuer }))).status));
  write('ca', '');
  expect(await statuses()).toEqual([200, 401]);
  write('ca', fresh.cert);
  expect(await statuses()).toEqual([401, 200]);
});

it('refuses a TLS version below its minimum', async () => {
  const { port } = await startServer({ tls: { minVersion: 'TLSv1.3' } });
  await expect(served(port, { maxVersion: 'TLSv1.2' })).rejects.toThrow(/protocol version/);
});

it('does not start on files that it cannot use, and names them', async () => {
  const { write, path } = folder();
  const certFile = write('crt', certificate({}).cert);
  const keyFile = write('key', certificate({}).key);
  for (const [setting, message] of [
    [{ tls: { certFile } }, /go together/],
    [{ tls: { certFile, keyFile } }, /crt, .*key: .*mismatch/],
    [{ tls: { certFile, keyFile: `${path}/none` } }, /ENOENT/],
    [{ authentication: { clientCaFile: keyFile } }, /holds no certificate/],
  ] as const) {
    await expect(startServer(setting)).rejects.toMatchObject({
      code: 'invalid-config',
      message: expect.stringMatching(message),
    });
  }
});
