import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { createInventory } from './inventory';
import { createOomKills } from './oom-kills';

/** A pod whose slice had counted two kills before this agent first saw it. */
async function podInSlice() {
  const mountPoint = mkdtempSync(join(tmpdir(), 'cgroups-'));
  onTestFinished(() => rmSync(mountPoint, { recursive: true }));
  const slice = join(mountPoint, 'kubepods.slice/kubepods-burstable.slice/kubepods-burstable-poda_b.slice');
  mkdirSync(slice, { recursive: true });
  const count = (kills) => writeFileSync(join(slice, 'memory.events'), `oom 9\noom_kill ${kills}\noom_group_kill 1\n`);
  count(2);

  const labels = { 'io.kubernetes.pod.uid': 'a-b' };
  let status = { labels, state: 'SANDBOX_READY', network: { ip: '10.0.0.2' } };
  const client = { call: async () => ({ status }) };
  const inventory = createInventory(client, { now: () => 1e6 }, createOomKills(mountPoint));
  await inventory.sandboxStatus({ id: 'sandbox', state: 'SANDBOX_READY' });
  async function reasonOf(id, exitCode = 137, reason = 'Error') {
    status = { labels, state: 'CONTAINER_EXITED', finishedAt: 1, exitCode, reason };
    return (await inventory.inspect(id)).reason;
  }
  return { count, reasonOf, inventory };
}

it("reports an OOM kill that the runtime missed and the pod's slice counted, for one container", async () => {
  const { count, reasonOf } = await podInSlice();
  expect(await reasonOf('before')).toBe('Error');
  count(4);
  expect([await reasonOf('failed', 1), await reasonOf('killed'), await reasonOf('after')]).toEqual([
    'Error',
    'OOMKilled',
    'Error',
  ]);
  expect(await reasonOf('killed')).toBe('OOMKilled');
});

it('does not give a kill that the runtime reported to a second container', async () => {
  const { count, reasonOf } = await podInSlice();
  count(3);
  expect([await reasonOf('killed', 137, 'OOMKilled'), await reasonOf('other')]).toEqual(['OOMKilled', 'Error']);
});

it("stops counting when the pod's last sandbox has gone", async () => {
  const { count, reasonOf, inventory } = await podInSlice();
  inventory.forget('sandbox');
  count(3);
  expect(await reasonOf('killed')).toBe('Error');
});
