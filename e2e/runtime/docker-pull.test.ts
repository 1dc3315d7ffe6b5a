import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { beforeAll, expect, it } from 'vitest';
import { eventually, LAB } from '../kit';
import { connect, docker } from './runtime.test-kit';

const REGISTRY = '127.0.0.1:5431';
const NAME = `${REGISTRY}/private`;
const folder = `${LAB}/docker-registry`;
const credentials = { server: REGISTRY, username: 'ada', password: 'p:ss>>>???' };
const scope = { id: 'pulls', isAbandoned: async () => false };

function userConfig(name, config) {
  mkdirSync(`${folder}/${name}`, { recursive: true });
  writeFileSync(`${folder}/${name}/config.json`, JSON.stringify(config));
  return { ...process.env, DOCKER_CONFIG: `${folder}/${name}`, PATH: `${folder}:${process.env.PATH}` };
}
const loggedIn = userConfig('login', { auths: { [REGISTRY]: { auth: btoa(`ada:${credentials.password}`) } } });

beforeAll(async () => {
  writeFileSync(`${folder}/users`, execFileSync('htpasswd', ['-Bbn', 'ada', credentials.password]));
  const config = {
    version: '0.1',
    storage: { filesystem: { rootdirectory: `${folder}/data` } },
    http: { addr: REGISTRY },
    auth: { htpasswd: { realm: 'lab', path: `${folder}/users` } },
  };
  writeFileSync(`${folder}/registry.yml`, JSON.stringify(config));
  const registry = spawn('docker-registry', ['serve', `${folder}/registry.yml`], { stdio: 'ignore' });
  await eventually('the registry answers', () => fetch(`http://${REGISTRY}/v2/`));
  writeFileSync(`${folder}/noise`, randomBytes(2 ** 20));
  execFileSync('tar', ['-C', folder, '-cf', `${folder}/layer.tar`, 'noise']);
  await docker('import', '-c', 'USER 1000:2000', `${folder}/layer.tar`, NAME);
  await docker('--config', loggedIn.DOCKER_CONFIG, 'push', NAME);
  await docker('rmi', NAME);
  return () => docker('rmi', '-f', NAME).finally(() => registry.kill());
});

it('pulls with a password, and shows progress', async (test) => {
  const { runtime, signal } = connect(test);
  await expect(runtime.images.pull(NAME, { signal })).rejects.toThrow(/no basic auth/);
  await expect(runtime.images.pull(`${NAME}:absent`, { credentials, signal })).rejects.toThrow(/not found|unknown/);
  const seen = [];
  const image = await runtime.images.pull(NAME, { credentials, signal, onProgress: (each) => seen.push(each) });
  expect(image).toMatchObject({ user: '1000', sizeBytes: 2 ** 20 });
  expect(seen.at(-1).totalBytes).toBeGreaterThan(2 ** 20);
  expect(seen.at(-1).doneBytes).toBe(seen.at(-1).totalBytes);
});

it("uses the user's login for a run, and not for a node", async (test) => {
  const pull = ({ runtime, signal }) => runtime.images.pull(NAME, { signal });
  await expect(pull(connect(test, { env: loggedIn }))).rejects.toThrow(/no basic auth/);
  await pull(connect(test, { env: loggedIn, scope }));

  const answer = JSON.stringify({ Username: 'ada', Secret: credentials.password });
  writeFileSync(`${folder}/docker-credential-lab`, `#!/bin/sh\necho '${answer}'`, { mode: 0o755 });
  await pull(connect(test, { env: userConfig('helper', { credsStore: 'lab' }), scope }));
  await expect(pull(connect(test, { env: userConfig('broken', { credsStore: 'absent' }), scope }))).rejects.toThrow(
    /no basic auth.*docker-credential-absent is not on the PATH/,
  );
});
