import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseExecCredential } from './exec-plugin';
import { parseKubeconfig } from './kubeconfig';

const FILE = '/etc/kubernetes/kubelet.conf';
const config = (cluster, user = {}) =>
  JSON.stringify({
    'current-context': 'b',
    contexts: [{ name: 'a' }, { name: 'b', context: { cluster: 'c', user: 'u' } }],
    clusters: [{ name: 'broken' }, { name: 'c', cluster }],
    users: [{ name: 'u', user }],
  });

it('reads the current context, with paths from the file’s folder', () => {
  const user = { tokenFile: '../token', 'client-key': '/key', exec: { command: 'bin/login' } };
  expect(parseKubeconfig(config({ server: 'https://api/k8s', 'certificate-authority': 'ca.crt' }, user), FILE)).toEqual(
    {
      server: new URL('https://api/k8s'),
      cluster: { server: 'https://api/k8s', 'certificate-authority': '/etc/kubernetes/ca.crt' },
      user: { tokenFile: '/etc/token', 'client-key': '/key', exec: { command: '/etc/kubernetes/bin/login' } },
    },
  );
});

it('leaves a bare command to the PATH', () => {
  expect(parseKubeconfig(config({ server: 'api' }, { exec: { command: 'aws' } }), FILE).user.exec.command).toBe('aws');
});

it.each([
  [{ server: 'api:8080' }, 'http://api:8080/'],
  [{ server: 'api:6443', 'certificate-authority': 'ca' }, 'https://api:6443/'],
])('gives %j a scheme', (cluster, url) => {
  expect(parseKubeconfig(config(cluster), FILE).server.href).toBe(url);
});

it.each([
  ['', 'current-context is not set'],
  ['current-context: x', 'there is no context named "x"'],
  [config({}), 'the current cluster has no server'],
  [config({ server: 'ftp://api' }), 'the server "ftp://api" is not an http or https URL'],
  [config({ server: 'api' }, { exec: {} }), 'exec.command is not set'],
  ['users:\n- token: hush: [', 'line 2 is not valid YAML (BLOCK_AS_IMPLICIT_KEY)'],
  ['a: *hush', 'its YAML aliases cannot be resolved'],
])('says what is wrong with %j', (text, problem) => {
  expect(() => parseKubeconfig(text, FILE)).toThrow(`${FILE}: ${problem}. Check it`);
});

it('gives a context or a coded error for any text', () => {
  const odd = fc.jsonValue({ maxDepth: 2 });
  const fields = (...keys) => fc.dictionary(fc.constantFrom(...keys), fc.oneof(odd, fc.constant('https://api')));
  const shaped = fc
    .tuple(fields('server', 'certificate-authority'), fields('exec', 'tokenFile'))
    .map(([c, u]) => config(c, u));
  const property = fc.property(fc.oneof(fc.string(), fc.json(), shaped), (text) => {
    let outcome;
    try {
      outcome = parseKubeconfig(text, FILE).server.protocol;
    } catch (error) {
      outcome = error.code;
    }
    expect(['http:', 'https:', 'invalid-config']).toContain(outcome);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it('gives a usable grant or nothing for any output of a plugin', () => {
  const status = fc.dictionary(fc.constantFrom('token', 'clientKeyData', 'expirationTimestamp'), fc.jsonValue());
  const shaped = status.map((fields) => JSON.stringify({ status: fields }));
  const property = fc.property(fc.oneof(fc.string(), fc.json(), shaped), (output) => {
    const grant = parseExecCredential(output);
    return grant === undefined || (typeof grant.token === 'string' && !Number.isNaN(grant.expiresAt));
  });
  fc.assert(property, { seed: 1 });
});
