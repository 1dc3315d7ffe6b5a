import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { tempFolder } from '../daemon.test-kit';
import { userCredentials } from './credentials';

function lookUp(registry, config, helper = '') {
  const folder = tempFolder();
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));
  writeFileSync(join(folder, 'docker-credential-test'), `#!/bin/sh\nread server\n${helper}`, { mode: 0o755 });
  return userCredentials(registry, { DOCKER_CONFIG: folder, PATH: folder }, new AbortController().signal);
}

it('finds a login by its registry, under any of the names of Docker Hub', async () => {
  const auths = { 'https://index.docker.io/v1/': { auth: btoa('ada:a:b') }, 'r.test:5000': { identitytoken: 't' } };
  for (const hub of [undefined, 'docker.io']) {
    expect(await lookUp(hub, { auths })).toMatchObject({ username: 'ada', password: 'a:b' });
  }
  expect(await lookUp('r.test:5000', { auths })).toMatchObject({ identityToken: 't' });
  expect(await lookUp('r.test', { auths })).toBeUndefined();
});

it("asks a registry's own helper before the general one", async () => {
  const config = { credsStore: 'absent', credHelpers: { 'r.test': 'test' } };
  const helper = `printf '{"Username":"<token>","Secret":"for %s"}' "$server"`;
  expect(await lookUp('r.test', config, helper)).toEqual({ server: 'r.test', identityToken: 'for r.test' });
});

it('takes a helper that has no login for no login', async () => {
  const helper = 'echo credentials not found in native keychain; exit 1';
  expect(await lookUp('r.test', { credsStore: 'test' }, helper)).toBeUndefined();
});

it.each([
  ['test', 'echo hunter2; exit 3', 'docker-credential-test failed (3)'],
  ['test', 'echo hunter2', 'docker-credential-test did not answer with JSON'],
  ['../test', '', 'docker-credential-../test is not the name of a program'],
])('reports the helper %s that does %j, and quotes nothing of it', async (credsStore, helper, message) => {
  await expect(lookUp('r.test', { credsStore }, helper)).rejects.toMatchObject({ message });
});
