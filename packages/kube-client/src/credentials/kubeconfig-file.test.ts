import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { describe, expect, it } from 'vitest';
import { authority, certificate, intermediate, listen } from '../api-server.test-kit';
import { connect } from '../client.test-kit';

const base64 = (content) => Buffer.from(content).toString('base64');

/** Makes a request, and gives it as the server saw it. */
async function ask({ api, server }) {
  await api.request('GET', '/api/v1/pods');
  return server.requests().at(-1);
}

describe('certificates', () => {
  const [first, second] = [certificate('first'), certificate('second')];
  const onDisk = {
    user: { 'client-certificate': 'node.crt', 'client-key': './node.key' },
    files: { 'node.crt': first.cert, 'node.key': first.key },
  };

  it('takes them inline', async () => {
    const cluster = { 'certificate-authority': undefined, 'certificate-authority-data': base64(authority.cert) };
    const user = { 'client-certificate-data': base64(first.cert), 'client-key-data': base64(first.key) };
    expect((await ask(await connect({}, { cluster, user }))).user).toBe('first');
  });

  it.each([false, true])('picks up a rotated pair, but not half of one (HTTP/1.1: %s)', async (http1) => {
    const node = await connect({ http1 }, onDisk);
    expect((await ask(node)).user).toBe('first');
    node.write('node.crt', second.cert);
    await node.clock.advance(10_000);
    expect((await ask(node)).user).toBe('first');
    expect(node.warnings).toEqual([expect.stringContaining('certificate and key cannot be used')]);
    node.write('node.key', second.key);
    await node.clock.advance(10_000);
    expect((await ask(node)).user).toBe('second');
  });

  it('keeps its connection while the files stay the same', async () => {
    const node = await connect({}, onDisk);
    await ask(node);
    await node.clock.advance(10_000);
    await ask(node);
    expect(node.server.sockets.size).toBe(1);
  });

  it('refuses a key that is not the certificate’s at the start', async () => {
    const files = { ...onDisk.files, 'node.key': second.key };
    await expect(connect({}, { ...onDisk, files })).rejects.toMatchObject({ code: 'invalid-config' });
  });

  it('trusts a CA that is an intermediate, and no other of the same root', async () => {
    const issuer = intermediate('ours');
    expect(await ask(await connect({ issuer }, { files: { 'ca.crt': issuer.cert } }))).toBeDefined();
    const other = { files: { 'ca.crt': intermediate('theirs').cert } };
    await expect(ask(await connect({ issuer }, other))).rejects.toThrow(/issuer certificate/);
  });

  it('finds an IPv6 address in the server’s certificate, however it is spelled', async () => {
    const at = (address) => connect({ hosts: ['fd00::1'] }, { cluster: { 'tls-server-name': address } });
    expect(await ask(await at('fd00:0:0::0001'))).toBeDefined();
    await expect(ask(await at('fd00::2'))).rejects.toThrow(/does not match/);
  });

  it('checks the server against tls-server-name, or else its address, unless told not to', async () => {
    const named = { hosts: ['api.example'] };
    await expect(ask(await connect(named))).rejects.toThrow(/does not match/);
    await expect(ask(await connect({}, { cluster: { 'certificate-authority': undefined } }))).rejects.toThrow(/verify/);
    expect(await ask(await connect(named, { cluster: { 'tls-server-name': 'api.example' } }))).toBeDefined();
    const cluster = { 'certificate-authority': undefined, 'insecure-skip-tls-verify': true };
    expect(await ask(await connect(named, { cluster }))).toBeDefined();
    const quoted = { 'insecure-skip-tls-verify': 'false' };
    await expect(ask(await connect(named, { cluster: quoted }))).rejects.toThrow(/does not match/);
  });
});

describe('headers', () => {
  it.each([
    [{ token: 'abc' }, { authorization: 'Bearer abc' }],
    [{ username: 'me', password: 'pw' }, { authorization: `Basic ${base64('me:pw')}` }],
    [
      { as: 'system:node:edge', 'as-groups': ['a', 'b'], 'as-user-extra': { 'x/y': ['z'] } },
      { 'impersonate-user': 'system:node:edge', 'impersonate-group': 'a, b', 'impersonate-extra-x%2fy': 'z' },
    ],
  ])('sends %j', async (user, headers) => {
    expect((await ask(await connect({}, { user }))).headers).toMatchObject(headers);
  });

  it('reads a token file again as soon as its token is refused', async () => {
    const node = await connect({}, { user: { tokenFile: 'token' }, files: { token: 'old\n' } });
    expect((await ask(node)).headers.authorization).toBe('Bearer old');
    node.write('token', 'new\n');
    node.server.intercept(/./, () => [401], 1);
    await expect(ask(node)).rejects.toMatchObject({ code: 'permission-denied' });
    expect((await ask(node)).headers.authorization).toBe('Bearer new');
  });
});

describe('exec plugins', () => {
  const apiVersion = 'client.authentication.k8s.io/v1';
  const plugin = (script, exec = {}) => ({
    user: { exec: { apiVersion, command: './plugin', ...exec } },
    files: { plugin: `#!/bin/sh\ncd "$(dirname "$0")"\n${script}` },
  });
  const counting = (more = '') => `echo >>runs; echo '{"status":{"token":"run-'$(($(wc -l <runs)))'"${more}}}'`;

  it('gives one its arguments, variables and cluster', async () => {
    const script = `echo "$KUBERNETES_EXEC_INFO" >info; echo '{"status":{"token":"'$1-$WHO'"}}'`;
    const exec = { args: ['a'], env: [{ name: 'WHO', value: 'b' }], provideClusterInfo: true };
    const node = await connect({}, plugin(script, exec));
    expect((await ask(node)).headers.authorization).toBe('Bearer a-b');
    expect(JSON.parse(readFileSync(`${node.folder}/info`, 'utf8'))).toMatchObject({
      apiVersion,
      spec: { interactive: false, cluster: { server: node.server.url } },
    });
  });

  it('runs one once for many requests, and again when its token expires', async () => {
    const node = await connect({}, plugin(counting(',"expirationTimestamp":"2030-01-01T00:01:00Z"')));
    await Promise.all([ask(node), ask(node)]);
    await node.clock.advance(59_000);
    expect((await ask(node)).headers.authorization).toBe('Bearer run-1');
    await node.clock.advance(1000);
    expect((await ask(node)).headers.authorization).toBe('Bearer run-2');
  });

  it('keeps a token with no expiry until it is refused', async () => {
    const node = await connect({}, plugin(counting()));
    await ask(node);
    node.server.intercept(/./, () => [401], 1);
    await expect(ask(node)).rejects.toThrow(/401/);
    await ask(node);
    const tokens = node.server.requests().map(({ headers }) => headers.authorization);
    expect(tokens).toEqual(['Bearer run-1', 'Bearer run-1', 'Bearer run-2']);
  });

  it('takes a certificate from one', async () => {
    const { cert, key } = certificate('granted');
    const node = await connect({}, plugin('cat answer'));
    node.write('answer', JSON.stringify({ status: { clientCertificateData: cert, clientKeyData: key } }));
    expect((await ask(node)).user).toBe('granted');
  });

  it.each([
    [plugin('echo log in first >&2; exit 3'), /failed \(3\): log in first$/],
    [plugin('echo hush'), /printed no ExecCredential with a token or a certificate$/],
    [plugin('', { command: './absent', installHint: 'Get it from us.' }), /was not found\. Get it from us\.$/],
  ])('says why one gave nothing (%#)', async (config, message) => {
    await expect(ask(await connect({}, config))).rejects.toThrow(message);
  });
});

describe('auth providers', () => {
  const jwt = (exp) =>
    [{}, { exp }, {}].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');

  it('refreshes an expired oidc token at its issuer', async () => {
    const fresh = jwt(4e9);
    const forms = [];
    const issuer = createServer(certificate('issuer'), async (request, response) => {
      if (request.method === 'POST') forms.push(await text(request));
      response.end(JSON.stringify({ token_endpoint: `${url}/token`, id_token: fresh }));
    });
    const url = `https://127.0.0.1:${(await listen(issuer)).port}`;
    const config = {
      'id-token': jwt(1),
      'refresh-token': 'again',
      'client-id': 'node',
      'client-secret': 'hush',
      'idp-issuer-url': url,
      'idp-certificate-authority-data': base64(authority.cert),
    };
    const node = await connect({}, { user: { 'auth-provider': { name: 'oidc', config } } });
    await ask(node);
    expect((await ask(node)).headers.authorization).toBe(`Bearer ${fresh}`);
    expect(forms).toEqual(['grant_type=refresh_token&refresh_token=again&client_id=node&client_secret=hush']);
  });

  it('names one that kubectl has dropped', async () => {
    await expect(ask(await connect({}, { user: { 'auth-provider': { name: 'gcp' } } }))).rejects.toThrow(
      /gcp.*exec plugin/,
    );
  });
});
