import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { startHost, put, tempFolder } from '../host.test-kit';
import { garbageCollection } from './garbage-collection';

function start() {
  const node = startHost();
  const [podLogsDir, containerLogsDir] = [tempFolder(), tempFolder()];
  const plugin = garbageCollection({ podLogsDir, containerLogsDir, periodMs: 1000 });
  plugin.start(node.host);
  return {
    ...node,
    plugin,
    podLogsDir,
    containerLogsDir,
    collect: () => node.round(1000),
    log: (uid, name = '0.log') => put(join(podLogsDir, `default_${uid}_${uid}/app`, name)),
    held: async () => (await node.runtime.list({ signal: node.host.signal })).map(({ pod }) => pod.uid).sort(),
  };
}

it('removes all that a gone pod left, and nothing of a pod that is owned or still runs', async () => {
  const { place, gone, log, collect, held, setup, podLogsDir } = start();
  await Promise.all([place('dead', { running: false }), place('owned', { running: false }), place('orphan')]);
  for (const uid of ['dead', 'owned', 'orphan', 'logs-only']) log(uid);
  put(join(podLogsDir, 'lost+found/file'));
  await collect();
  expect(await held()).toHaveLength(3);

  for (const uid of ['dead', 'orphan', 'logs-only']) gone.add(uid);
  await collect();
  expect(await held()).toEqual(['orphan', 'owned']);
  expect((await setup.list()).sort()).toEqual(['orphan', 'owned']);
  expect(readdirSync(podLogsDir)).toEqual(['default_orphan_orphan', 'default_owned_owned', 'lost+found']);
});

it("keeps a pod's folder while its containers cannot be removed, goes on to the others, and tries again", async () => {
  const { place, gone, collect, runtime, setup, warnings } = start();
  for (const uid of ['stuck', 'other']) await place(uid, { running: false }).then(() => gone.add(uid));
  vi.spyOn(runtime, 'removeSandbox').mockRejectedValueOnce(new Error('busy'));
  await collect();
  expect([await setup.list(), warnings]).toEqual([['stuck'], [expect.stringMatching(/stuck.*busy/)]]);
  await collect();
  expect(await setup.list()).toEqual([]);
});

it('logs once that an orphan cannot be removed, and once that it was', async () => {
  const { host, place, gone, collect, setup, warnings } = start();
  const info = vi.spyOn(host.log, 'info');
  await place('orphan', { running: false }).then(() => gone.add('orphan'));
  const remove = vi.spyOn(setup, 'remove').mockRejectedValue(new Error('still mounted'));
  for (let round = 0; round < 3; round++) await collect();
  expect(warnings).toEqual(['Removing the folder of pod orphan failed: still mounted']);
  remove.mockRestore();
  for (let round = 0; round < 2; round++) await collect();
  expect(info.mock.calls).toEqual([['Removed the folder and volumes of the orphaned pod orphan']]);
});

it('removes nothing while the runtime does not answer', async () => {
  const { place, gone, collect, runtime, setup } = start();
  await place('maybe-running').then(() => gone.add('maybe-running'));
  vi.spyOn(runtime, 'list').mockRejectedValue(new Error('away'));
  await collect();
  expect(await setup.list()).toEqual(['maybe-running']);
});

it('lets be a pod that comes back in the middle of a round', async () => {
  const { place, gone, collect, runtime, setup, held } = start();
  await place('static', { running: false }).then(() => gone.add('static'));
  vi.spyOn(runtime, 'removeContainer').mockImplementation(async () => void gone.clear());
  await collect();
  expect([await held(), await setup.list()]).toEqual([['static'], ['static']]);
});

it('removes the logs of instances that the runtime has dropped, and links that lead nowhere', async () => {
  const { place, log, collect, podLogsDir, containerLogsDir } = start();
  await place('web', { attempts: [9, 10] });
  for (const name of ['8.log', '8.log.20300101-000000.gz', '9.log', '10.log', '11.log']) log('web', name);
  const folder = join(podLogsDir, 'default_web_web/app');
  symlinkSync(join(folder, '8.log'), join(containerLogsDir, 'dead-1.log'));
  symlinkSync(join(folder, '9.log'), join(containerLogsDir, 'kept-2.log'));
  symlinkSync(join(tempFolder(), 'missing'), join(containerLogsDir, 'foreign-3.log'));
  await collect();
  expect(readdirSync(folder)).toEqual(['10.log', '11.log', '9.log']);
  expect(readdirSync(containerLogsDir)).toEqual(['foreign-3.log', 'kept-2.log']);
});

it("follows no link out of a gone pod's logs", async () => {
  const { gone, collect, podLogsDir } = start();
  const data = put(join(tempFolder(), 'data'));
  symlinkSync(join(data, '..'), join(podLogsDir, 'default_a_a'));
  mkdirSync(join(podLogsDir, 'default_b_b'));
  symlinkSync(join(data, '..'), join(podLogsDir, 'default_b_b/app'));
  gone.add('a').add('b');
  await collect();
  expect([readdirSync(podLogsDir), existsSync(data)]).toEqual([[], true]);
});

it('leaves no timer when the agent stops', async () => {
  const { plugin, stop, clock } = start();
  stop();
  await plugin.stop();
  expect(clock.pendingTimers()).toBe(0);
});
