import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CoreV1Api, KubeConfig } from '@kubernetes/client-node';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { authority, certificate, intermediate, startApiServer } from './api-server.test-kit';
import { connect, testScope, until, writeKubeconfig } from './client.test-kit';
import { createKubeClient } from './kube-client';

const PODS = '/api/v1/pods';
const base64 = (text) => Buffer.from(text).toString('base64');
const [first, second] = [certificate('first'), certificate('second')];
const ON_DISK = {
  user: { 'client-certificate': 'node.pem', 'client-key': './node.pem' },
  files: { 'node.pem': first.cert + first.key },
};

/** Makes a request, and gives who the server took it to be from. */
async function identity(server, request: Promise<unknown>) {
  await request;
  const { user, headers } = server.requests().at(-1);
  return { user, authorization: headers.authorization, as: headers['impersonate-user'] };
}

describe('our reader and KubeConfig, on the same files', () => {
  const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: 'echo', args: ['{"status":{"token":"run"}}'] };
  const jwt = ['{}', '{"exp":4e9}', '{}'].map((part) => Buffer.from(part).toString('base64url')).join('.');
  const inline = { 'client-certificate-data': base64(second.cert), 'client-key-data': base64(second.key) };
  const inlineCa = { 'certificate-authority': undefined, 'certificate-authority-data': base64(authority.cert) };
  const unverified = { 'certificate-authority': undefined, 'insecure-skip-tls-verify': true };
  const oidc = { name: 'oidc', config: { 'id-token': jwt } };

  it.each([
    ['files by relative paths', ON_DISK, { user: 'first' }],
    ['inline data', { cluster: inlineCa, user: inline }, { user: 'second' }],
    ['a token', { user: { token: 'abc' } }, { authorization: 'Bearer abc' }],
    ['a password', { user: { username: 'me', password: 'pw' } }, { authorization: `Basic ${base64('me:pw')}` }],
    ['impersonation', { user: { token: 'abc', as: 'ann' } }, { authorization: 'Bearer abc', as: 'ann' }],
    ['an exec plugin', { user: { exec } }, { authorization: 'Bearer run' }],
    ['an oidc token', { user: { 'auth-provider': oidc } }, { authorization: `Bearer ${jwt}` }],
    ['a server name', { ...ON_DISK, cluster: { 'tls-server-name': 'api.example' } }, { user: 'first' }],
    ['no verification', { ...ON_DISK, cluster: unverified }, { user: 'first' }],
  ])('agree on %s', async (_, config, expected) => {
    const { api, server, kubeconfig, scope } = await connect(
      { hosts: ['127.0.0.1', 'api.example'], http1: true },
      config,
    );
    const theirs = new KubeConfig();
    theirs.loadFromFile(kubeconfig);
    const onTheirs = await createKubeClient({ kubeconfig: theirs }, scope);
    const list = (from) => from.makeApiClient(CoreV1Api).listPodForAllNamespaces();
    expect([
      await identity(server, api.request('GET', PODS)),
      await identity(server, list(theirs)),
      await identity(server, onTheirs.request('GET', PODS)),
      await identity(server, list(await api.kubeConfig())),
    ]).toEqual(Array(4).fill(expected));
  });
});

describe("a caller's KubeConfig", () => {
  it('may be the one of a pod, from loadFromCluster', async () => {
    const server = await startApiServer();
    const { folder } = writeKubeconfig(server.url);
    const account = join(folder, 'var/run/secrets/kubernetes.io/serviceaccount');
    mkdirSync(account, { recursive: true });
    writeFileSync(join(account, 'ca.crt'), authority.cert);
    writeFileSync(join(account, 'token'), 'mounted');
    vi.stubEnv('KUBERNETES_SERVICE_HOST', '127.0.0.1').stubEnv('KUBERNETES_SERVICE_PORT', String(server.port));
    onTestFinished(() => void vi.unstubAllEnvs());
    const kubeconfig = new KubeConfig();
    kubeconfig.loadFromCluster(folder);
    const client = await createKubeClient({ kubeconfig }, testScope());
    expect(await identity(server, client.request('GET', PODS))).toEqual({ authorization: 'Bearer mounted' });
    expect(await client.kubeConfig()).toBe(kubeconfig);
  });

  it('is asked again after a refusal, and keeps one connection meanwhile', async () => {
    const server = await startApiServer();
    const scope = testScope();
    const kubeconfig = new KubeConfig();
    kubeconfig.loadFromFile(writeKubeconfig(server.url).kubeconfig);
    let asked = 0;
    kubeconfig.addAuthenticator({
      isAuthProvider: () => true,
      applyAuthentication: async (_, options) => void (options.headers['Authorization'] = `Bearer ${++asked}`),
    });
    const client = await createKubeClient({ kubeconfig }, scope);
    await client.request('GET', PODS);
    server.intercept(/./, () => [401], 1);
    await expect(client.request('GET', PODS)).rejects.toThrow(/401/);
    await client.request('GET', PODS);
    expect(server.requests().map(({ headers }) => headers.authorization)).toEqual(['Bearer 1', 'Bearer 1', 'Bearer 2']);
    expect(server.sockets.size).toBe(1);
  });

  it('is refused if it was never loaded', async () => {
    await expect(createKubeClient({ kubeconfig: new KubeConfig() }, testScope())).rejects.toMatchObject({
      code: 'invalid-config',
      message: expect.stringContaining('no current cluster'),
    });
  });
});

it('gives a KubeConfig that follows a rotation, and trusts an intermediate CA', async () => {
  const issuer = intermediate('ours');
  const files = { ...ON_DISK.files, 'ca.crt': issuer.cert };
  const { api, server, write, clock } = await connect({ http1: true, issuer }, { ...ON_DISK, files });
  const core = (await api.kubeConfig()).makeApiClient(CoreV1Api);
  expect(await identity(server, core.listNode())).toEqual({ user: 'first' });
  write('node.pem', second.cert + second.key);
  await clock.advance(10_000);
  expect(await identity(server, core.listNode())).toEqual({ user: 'second' });
});

it('waits for a client certificate, and takes its successor at once without ending a watch', async () => {
  const server = await startApiServer();
  const { kubeconfig, write } = writeKubeconfig(server.url, { user: ON_DISK.user });
  let issued, rotated;
  const ready = new Promise<void>((resolve) => (issued = resolve));
  const follow = (listener) => ((rotated = listener), () => {});
  const client = await createKubeClient(
    { kubeconfig, certificate: { ready: () => ready, file: () => undefined, follow } },
    testScope(),
  );
  const seen = [];
  client.reflect({ path: PODS, replace() {}, put: ({ metadata }) => seen.push(metadata.name), remove() {} });
  write('node.pem', first.cert + first.key);
  issued();
  await until(() => expect(server.watching(/pods/)).toBe(1));
  write('node.pem', second.cert + second.key);
  rotated();
  await client.request('POST', PODS, { body: { metadata: { name: 'after' } } });
  await until(() => expect(seen).toEqual(['after']));
  expect(server.requests().map(({ line, user }) => `${line} ${user}`)).toEqual([
    `GET ${PODS} first`,
    `WATCH ${PODS} first`,
    `POST ${PODS} second`,
  ]);
});
