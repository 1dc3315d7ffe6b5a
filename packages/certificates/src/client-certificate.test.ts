import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createKubeClient } from '@podwright/kube-client';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { startApiServer } from '../../kube-client/src/api-server.test-kit';
import { until, writeKubeconfig } from '../../kube-client/src/client.test-kit';
import { fingerprintOf, HOUR_MS, NODE_USER, setUp, storedAt } from './certificates.test-kit';
import { clientCertificate } from './client-certificate';

const base64 = (text) => Buffer.from(text).toString('base64');
const embedded = ({ cert, key }) => ({ 'client-certificate-data': base64(cert), 'client-key-data': base64(key) });

async function arrange() {
  const server = await startApiServer();
  const kit = setUp(server);
  const bootstrap = writeKubeconfig(server.url, { user: { token: 'bootstrap-token' } });
  const certDirectory = join(bootstrap.folder, 'pki');
  const kubeconfig = join(bootstrap.folder, 'kubelet.conf');
  return {
    ...kit,
    server,
    bootstrap,
    certDirectory,
    kubeconfig,
    current: join(certDirectory, 'kubelet-client-current.pem'),
    /** Who sent each signing request. */
    senders: () => server.requests(/POST.*signing/).map(({ user, headers }) => user ?? headers.authorization),
    withUser: (user, files = {}) => writeKubeconfig(server.url, { user, files }).kubeconfig,
    async start(options = {}, host = kit.host) {
      const all = { kubeconfig, certDirectory, bootstrapKubeconfig: bootstrap.kubeconfig, ...options };
      const plugin = clientCertificate(all);
      await plugin.start(host);
      const certificate = plugin.provides[0].get() as never;
      const client = await createKubeClient({ kubeconfig: all.kubeconfig, certificate }, host);
      /** The certificate that the API server is shown. */
      return async () => {
        await client.request('GET', '/api/v1/pods');
        return server.requests(/pods/).at(-1).fingerprint;
      };
    },
  };
}

describe('bootstrap', () => {
  it("buys a certificate with the token, and writes the kubelet's files", async () => {
    const node = await arrange();
    const shown = (await node.start())();
    const request = await node.pending(1);
    expect(request.spec).toMatchObject({
      signerName: 'kubernetes.io/kube-apiserver-client-kubelet',
      usages: ['digital signature', 'client auth'],
    });
    expect([node.senders(), existsSync(node.kubeconfig)]).toEqual([['Bearer bootstrap-token'], false]);
    const issued = node.sign(request);
    expect([await shown, storedAt(node.current)]).toEqual([issued, issued]);

    expect(readlinkSync(node.current)).toMatch(/^\/.*\/kubelet-client-\d{4}(-\d\d){5}\.pem$/);
    expect(readdirSync(node.certDirectory)).toHaveLength(2);
    expect([node.current, node.kubeconfig].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o600]);
    expect(parse(readFileSync(node.kubeconfig, 'utf8'))).toMatchObject({
      clusters: [{ name: 'default-cluster', cluster: { 'certificate-authority': `${node.bootstrap.folder}/ca.crt` } }],
      users: [{ name: 'default-auth', user: { 'client-certificate': node.current, 'client-key': node.current } }],
      'current-context': 'default-context',
    });
    expect(JSON.stringify(node.host.logged)).not.toMatch(/PRIVATE|bootstrap-token/);

    node.host.stop();
    rmSync(node.bootstrap.kubeconfig);
    expect(await (await node.start({}, setUp(node.server).host))()).toBe(issued);
    expect(node.requests()).toHaveLength(1);
  });

  it('replaces a kubeconfig whose certificate has expired, and keeps a copy', async () => {
    const node = await arrange();
    const kubeconfig = node.withUser(embedded(node.issue({}, -1)));
    const before = readFileSync(kubeconfig, 'utf8');
    const shown = await node.start({ kubeconfig });
    const issued = node.sign(await node.pending(1));
    await until(async () => expect(await shown()).toBe(issued));
    expect([node.senders(), readFileSync(`${kubeconfig}.bak`, 'utf8')]).toEqual([['Bearer bootstrap-token'], before]);
  });

  it('does not start with neither kubeconfig, and names both', async () => {
    const node = await arrange();
    await expect(node.start({ bootstrapKubeconfig: `${node.certDirectory}/absent` })).rejects.toMatchObject({
      code: 'invalid-config',
      message: expect.stringMatching(/kubelet\.conf.*ENOENT.*absent/),
    });
  });

  it('keeps trying while the API server is away, with one warning', async () => {
    const node = await arrange();
    node.server.intercept(/POST/, () => [503], 3);
    await node.start();
    for (const [failures, waitMs] of [2000, 4000, 8000].entries()) {
      const errors = async () => (await node.metrics()).kubelet_certificate_manager_client_expiration_renew_errors;
      await until(async () => expect(await errors()).toBe(failures + 1));
      await node.clock.advance(waitMs);
    }
    await node.pending(1);
    expect(node.warnings().filter((line) => line.includes('503'))).toHaveLength(1);
  });

  it('says how to approve a request that waits, and why one was denied', async () => {
    const node = await arrange();
    await node.start();
    const request = await node.pending(1);
    await node.clock.advance(5000);
    expect(node.warnings()).toEqual([expect.stringContaining(`kubectl certificate approve ${request.metadata.name}`)]);
    node.answer(request, { conditions: [{ type: 'Denied', reason: 'Unknown', message: 'not in the inventory' }] });
    await until(() =>
      expect(node.warnings()[1]).toMatch(/denied \(Unknown: not in the inventory\).*certificate approve/),
    );
    await node.clock.advance(2000);
    expect((await node.pending(2)).spec.request).not.toBe(request.spec.request);
  });

  it.each([
    ['is for another key', (node, request) => node.sign(request, { publicKey: undefined }), /key is not the cert/],
    ['has expired', (node, request) => node.sign(request, {}, -1), /expired at .* clock/],
    ['is no certificate', (node, request) => node.answer(request, { certificate: 'AAAA' }), /holds no certificate/],
    ['never comes', (node, { metadata }) => node.server.remove('certificatesigningrequests', metadata.name), /deleted/],
  ])('stores nothing and asks again if the answer %s', async (_, answer, warning) => {
    const node = await arrange();
    await node.start();
    answer(node, await node.pending(1));
    await until(() => expect(node.warnings()).toEqual([expect.stringMatching(warning)]));
    await node.clock.advance(2000);
    await until(() => expect(node.senders()).toHaveLength(2));
    expect(existsSync(node.certDirectory)).toBe(false);
  });

  it('asks once, however long the certificate cannot be stored', async () => {
    const node = await arrange();
    node.bootstrap.write('pki', 'a file in the way');
    await node.start();
    const issued = node.sign(await node.pending(1));
    await until(() => expect(node.warnings().at(-1)).toMatch(/^Cannot store the client certificate/));
    rmSync(node.certDirectory);
    await node.clock.advance(2000);
    await until(() => expect(storedAt(node.current)).toBe(issued));
    expect(node.requests()).toHaveLength(1);
  });
});

describe('rotation', () => {
  it('asks with a certificate that is due, and uses its successor from then on', async () => {
    const node = await arrange();
    const { cert, key } = node.issue({ notBefore: node.clock.now() - 10 * HOUR_MS }, 1);
    const kubeconfig = node.withUser({ 'client-certificate': 'crt', 'client-key': 'key' }, { crt: cert, key });
    const shown = await node.start({ kubeconfig, rotate: true });
    expect((await node.metrics()).kubelet_certificate_manager_client_ttl_seconds).toBeCloseTo(3600, -1);
    const issued = node.sign(await node.pending(1));
    await until(async () => expect(await shown()).toBe(issued));
    expect(node.senders()).toEqual([NODE_USER]);

    node.host.stop();
    const next = await node.start({ kubeconfig, rotate: true }, setUp(node.server).host);
    expect(await next()).toBe(issued);
  });

  it('copies an embedded certificate to an empty store, and rotates it at once', async () => {
    const node = await arrange();
    const pair = node.issue();
    const kubeconfig = node.withUser(embedded(pair));
    const before = readFileSync(kubeconfig, 'utf8');
    const shown = await node.start({ kubeconfig, rotate: true });
    expect(storedAt(node.current)).toBe(fingerprintOf(pair.cert));
    const issued = node.sign(await node.pending(1));
    await until(async () => expect(await shown()).toBe(issued));
    expect(readFileSync(kubeconfig, 'utf8')).toBe(before);
  });

  it('turns to the token if the certificate expires while its successor is pending', async () => {
    const node = await arrange();
    await node.start({ kubeconfig: node.withUser(embedded(node.issue({}, 1))), rotate: true });
    await node.pending(1);
    await node.clock.advance(HOUR_MS);
    await until(() => expect(node.warnings().at(-1)).toMatch(/expired before its successor/));
    await node.clock.advance(2000);
    await until(() => expect(node.senders()).toEqual([NODE_USER, 'Bearer bootstrap-token']));
  });

  it('follows a kubelet that left a store and no kubeconfig', async () => {
    const node = await arrange();
    const { cert, key } = node.issue();
    mkdirSync(node.certDirectory);
    node.bootstrap.write('pki/kubelet-client-current.pem', cert + key);
    expect(await (await node.start({ rotate: true }))()).toBe(fingerprintOf(cert));
    expect(node.requests()).toEqual([]);
  });

  it.each([
    ['a token', () => ({ token: 'abc' })],
    ["someone else's certificate", (node) => embedded(node.issue({ commonName: 'admin' }))],
  ])('leaves a kubeconfig with %s alone', async (_, user) => {
    const node = await arrange();
    await (
      await node.start({ kubeconfig: node.withUser(user(node)), rotate: true })
    )();
    expect(node.warnings()).toEqual([expect.stringContaining('No certificate is rotated')]);
    expect([node.requests(), existsSync(node.certDirectory)]).toEqual([[], false]);
  });
});
