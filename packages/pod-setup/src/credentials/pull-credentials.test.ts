import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { credentialsFor } from '@podwright/pod-model';
import { pod } from '@podwright/testing';
import fc from 'fast-check';
import { expect, it, onTestFinished, vi } from 'vitest';
import { parseDockerConfig } from './docker-config';
import { base64, startSetup, tempFolder } from '../setup.test-kit';

it("tries the pod's Secrets, the most specific first, then the node's, and reports those that are unusable", async () => {
  const fallbackCredentials = async () => [{ server: 'r.example', username: 'fallback' }];
  const { setup, objects, events, signal, root } = startSetup({ fallbackCredentials });
  const auths = { '*.example': { username: 'wide', password: 'p' }, 'r.example': { auth: base64('host:p:q') } };
  objects.put('Secret', 'new', { data: { '.dockerconfigjson': base64(JSON.stringify({ auths })) } });
  objects.put('Secret', 'old', {
    data: { '.dockercfg': base64('{"r.example/team":{"username":"team","password":"p"}}') },
  });
  objects.put('Secret', 'broken', { data: { '.dockerconfigjson': base64('{hush') } });
  writeFileSync(join(root, 'config.json'), '{"auths":{"r.example":{"username":"node"}}}');
  const web = pod({ imagePullSecrets: ['new', 'broken', 'old', 'absent'].map((name) => ({ name })) });

  const found = await setup.pullCredentials(web, 'r.example/team/app', signal);
  expect(found.map(({ username }) => username)).toEqual(['team', 'host', 'wide', 'node', 'fallback']);
  expect(found[1].password).toBe('p:q');
  expect(events).toMatchObject([
    { reason: 'FailedToRetrieveImagePullSecret', message: expect.stringContaining('(broken, absent)') },
  ]);
  expect(JSON.stringify(events)).not.toContain('hush');
});

it("keeps the pod's Secrets when the node's credentials fail", async () => {
  const { setup, objects, signal, logged } = startSetup({
    fallbackCredentials: () => Promise.reject(new Error('no helper')),
  });
  objects.put('Secret', 's', { data: { '.dockercfg': base64('{"r.example":{"username":"own"}}') } });
  const found = await setup.pullCredentials(pod({ imagePullSecrets: [{ name: 's' }] }), 'r.example/app', signal);
  expect(found).toMatchObject([{ username: 'own' }]);
  expect(logged).toMatchObject([{ level: 'warn', message: expect.stringContaining('no helper') }]);
});

it("finds the node's login where docker login leaves it, if told to search", async () => {
  const home = tempFolder();
  vi.stubEnv('HOME', home);
  onTestFinished(() => void vi.unstubAllEnvs());
  mkdirSync(join(home, '.docker'));
  writeFileSync(join(home, '.docker/config.json'), '\ufeff{"auths":{"r.example":{"username":"home"}}}');
  const users = async ({ setup, signal }) =>
    (await setup.pullCredentials(pod(), 'r.example/app', signal)).map(({ username }) => username);
  const searching = startSetup({ searchDockerConfig: true });
  expect([await users(startSetup()), await users(searching)]).toEqual([[], ['home']]);
  writeFileSync(join(searching.root, 'config.json'), '{"auths":{"r.example":{"username":"root"}}}');
  expect(await users(searching)).toEqual(['root']);
});

it('reads credentials of text, or nothing, from any file', () => {
  const entry = fc.dictionary(fc.constantFrom('auth', 'username', 'password'), fc.oneof(fc.string(), fc.jsonValue()));
  const config = fc
    .dictionary(fc.oneof(fc.string(), fc.constant('*.*')), entry)
    .map((auths) => JSON.stringify({ auths }));
  const isText = (json) =>
    credentialsFor('r.example/a', parseDockerConfig(json) ?? [])
      .flatMap(Object.values)
      .every((value) => value === undefined || typeof value === 'string');
  fc.assert(fc.property(fc.oneof(fc.string(), fc.json(), config), isText), { seed: 1, numRuns: 300 });
});
