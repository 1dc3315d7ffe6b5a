import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pod, seconds, testHost } from '@podwright/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { stringify } from 'yaml';
import { credentialProviders } from './credential-providers';

const apiVersion = 'credentialprovider.kubelet.k8s.io/v1';
const configOf = (...providers) => ({
  apiVersion: 'kubelet.config.k8s.io/v1',
  kind: 'CredentialProviderConfig',
  providers: providers.map((fields) => ({
    name: 'cloud',
    apiVersion,
    matchImages: ['*.example'],
    defaultCacheDuration: '1m',
    ...fields,
  })),
});
const auth = { '*.example': { username: 'robot', password: 'hush' } };
const answer = (fields = {}) =>
  `echo '${JSON.stringify({ apiVersion, kind: 'CredentialProviderResponse', cacheKeyType: 'Image', auth, ...fields })}'`;

function install(script, files = { 'config.yaml': stringify(configOf({})) }) {
  const folder = mkdtempSync(join(tmpdir(), 'providers-'));
  const host = testHost();
  onTestFinished(() => (host.stop(), rmSync(folder, { recursive: true })));
  writeFileSync(join(folder, 'cloud'), `#!/bin/sh\ncd ${folder}\n${script}\n`, { mode: 0o755 });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const plugin = credentialProviders({ config: folder, binDir: folder });
  return {
    host,
    start: () => plugin.start(host),
    ask: (image) => plugin.steps[0].credentials(image, { pod: pod(), host, signal: host.signal, hasOthers: false }),
    read: (name) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8') : ''),
  };
}

it('runs a provider with its arguments, environment and request, from a file saved on Windows', async () => {
  const config = stringify(configOf({ args: ['get', 'a b'], env: [{ name: 'REGION', value: 'north' }] }));
  const node = install(`cat >request; echo "$2 $REGION $PATH" >seen; ${answer()}`, {
    'a.yml': `\ufeff${config.replaceAll('\n', '\r\n')}`,
  });
  await node.start();
  expect(await node.ask('r.example/team/app:1')).toEqual([
    { server: 'r.example', username: 'robot', password: 'hush' },
  ]);
  expect(JSON.parse(node.read('request'))).toEqual({
    apiVersion,
    kind: 'CredentialProviderRequest',
    image: 'r.example/team/app',
  });
  expect(node.read('seen')).toBe(`a b north ${process.env.PATH}\n`);
});

it.each([
  ['echo hush; echo hush >&2; exit 3', 'it ended with exit code 3'],
  ['echo hush', 'its answer is not JSON'],
  ['yes hush', 'it printed more than 1 MiB'],
  [answer({ apiVersion: 'hush' }), 'not a CredentialProviderResponse'],
  [answer({ cacheKeyType: 'hush' }), 'cacheKeyType'],
  [answer({ cacheDuration: 'hush' }), 'cacheDuration'],
  [answer({ auth: { hush: { password: ['hush'] } } }), 'not text'],
])('logs a failure, and nothing that the provider printed: %#', async (script, why) => {
  const node = install(script);
  await node.start();
  expect(await node.ask('r.example/app')).toEqual([]);
  expect(node.host.logged).toMatchObject([
    { level: 'warn', fields: { provider: 'cloud', error: expect.stringContaining(why) } },
  ]);
  expect(JSON.stringify(node.host.logged)).not.toContain('hush');
});

it('kills a provider after a minute, with its children', async () => {
  const node = install('sleep 600 & echo $! >pid; wait');
  await node.start();
  const asked = node.ask('r.example/app');
  const pid = await vi.waitUntil(() => node.read('pid').trim(), { timeout: 30_000 });
  await node.host.clock.advance(seconds(60));
  expect(await asked).toEqual([]);
  // Where nothing reaps orphans it stays a zombie, which has no program.
  await vi.waitUntil(() => !existsSync(`/proc/${pid}/exe`), { timeout: 30_000 });
});

const token = { serviceAccountTokenAudience: 'a', cacheType: 'Token', requireServiceAccount: false };

it.each([
  [configOf({ matchImage: [] }), 'providers[0].matchImage is not a field. Did you mean matchImages?'],
  [configOf({ matchImages: [] }), 'providers[0].matchImages must have at least one pattern'],
  [configOf({ name: '../cloud' }), "providers[0].name must be a program's name"],
  [configOf({ name: 'absent' }), 'the provider absent cannot be run: ENOENT'],
  [configOf({}, {}), 'two providers are named cloud'],
  [configOf({ defaultCacheDuration: undefined }), 'defaultCacheDuration must be a duration'],
  [configOf({ args: [1] }), 'providers[0].args[0] must be text'],
  [configOf({ tokenAttributes: { ...token, cacheType: undefined } }), 'cacheType must be ServiceAccount or Token'],
  [
    configOf({ tokenAttributes: { ...token, requiredServiceAccountAnnotationKeys: ['k'] } }),
    'requireServiceAccount must be true',
  ],
  [configOf({ tokenAttributes: token, apiVersion: `${apiVersion}beta1` }), `apiVersion must be ${apiVersion}`],
  [{ ...configOf({}), kind: 'KubeletConfiguration' }, 'kind must be CredentialProviderConfig'],
  [configOf(), 'it names no provider'],
  [null, 'it must be a mapping'],
])('does not start on a bad configuration, and names the cause: %#', async (config, why) => {
  const started = install('', { 'config.json': JSON.stringify(config) }).start();
  await expect(started).rejects.toMatchObject({ code: 'invalid-config', message: expect.stringContaining(why) });
});

it('names the line of broken YAML without quoting it', async () => {
  const started = install('', { 'config.yaml': 'env:\n  key: hush: x\n' }).start();
  await expect(started).rejects.toThrow(/config\.yaml: .* at line 2, column \d+$/);
});
