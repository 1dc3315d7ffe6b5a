import { execFileSync, spawn } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { beforeAll, expect, it } from 'vitest';
import { container, eventually, IDLE, LAB, Pod, ready, removePods, useAgent } from '../kit';
import { docker } from './runtime.test-kit';

const REGISTRY = '127.0.0.1:5433';
const NAMES = ['pulled', 'in-use', 'kept', 'users', 'retagged', 'users-container'];
const imageOf = (name) => `${REGISTRY}/${name}:1`;
const config = { imageGCHighThresholdPercent: 100, imageMaximumGCAge: '1h', imageGCKeep: [`${REGISTRY}/kept`] };
const agent = useAgent({ config });

const tags = async () => (await docker('images', '--format', '{{.Repository}}:{{.Tag}}')).split('\n').sort();

beforeAll(async () => {
  const folder = mkdtempSync(`${LAB}/registry-`);
  const settings = { version: '0.1', storage: { inmemory: {} }, http: { addr: REGISTRY } };
  writeFileSync(`${folder}/config.json`, JSON.stringify(settings));
  const registry = spawn('docker-registry', ['serve', `${folder}/config.json`], { stdio: 'ignore' });
  await eventually('the registry answers', () => fetch(`http://${REGISTRY}/v2/`));
  execFileSync('tar', ['-C', folder, '-xf', `${LAB}/busybox.tar`, 'layer.tar']);
  await Promise.all(
    NAMES.map(async (name) => {
      await docker('import', '-c', `ENV PATH=/bin NAME=${name}`, `${folder}/layer.tar`, imageOf(name));
      await docker('push', imageOf(name));
      if (name !== 'users') await docker('rmi', imageOf(name));
    }),
  );
  return async () => {
    registry.kill();
    await docker('rm', '-f', 'mine').catch(() => {});
    await docker('rmi', '-f', 'my-copy:1', ...NAMES.map(imageOf)).catch(() => {});
  };
});

it("removes an unused image that the agent pulled before its restart, and none of the user's", async () => {
  const run = async (names) => {
    const containers = names.map((name) => container(name, IDLE, { image: imageOf(name), imagePullPolicy: 'Always' }));
    await (await Pod.create({ containers })).until('it is ready', ready);
  };
  await run(NAMES);
  await removePods();
  await run(['in-use']);
  await docker('tag', imageOf('retagged'), 'my-copy:1');
  await docker('create', '--name', 'mine', imageOf('users-container'), 'true');
  await eventually('only one container is left', async () => !(await docker('ps', '-a')).includes('_pulled_'));
  const before = await tags();
  expect(before).toEqual(expect.arrayContaining(NAMES.map(imageOf)));

  // With these thresholds, a collection ends with a warning once it has removed all that it may.
  const full = { imageGCHighThresholdPercent: 0, imageGCLowThresholdPercent: 0, imageMinimumGCAge: '1ms' };
  await agent.restart('SIGKILL', { config: { ...config, ...full } });
  await eventually('it has collected', () => agent.log().includes('no more images can be removed'));
  expect(await tags()).toEqual(before.filter((tag) => tag !== imageOf('pulled')));
  expect(agent.log()).not.toContain('Cannot remove');
});
