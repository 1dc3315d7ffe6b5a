import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { eventually, LAB, Pod, ready, restarts, running, status, target, useAgent } from '../kit';
import { allReady, checkpointOf, noteTraces, QUICK_RESTARTS, uidOf, watchOver, witness } from './faults.test-kit';

const root = `${LAB}/small-disk`;
beforeAll(() => {
  mkdirSync(root);
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=1m', 'tmpfs', root]);
});
afterAll(() => {
  execFileSync('umount', ['--recursive', root]);
  rmSync(root, { recursive: true });
});
const agent = useAgent({ flags: ['--root-dir', root] });

const fill = () =>
  expect(() => writeFileSync(`${root}/ballast`, Buffer.alloc(2 ** 20), { flag: 'a' })).toThrow('ENOSPC');

it('goes on with a full disk under its root folder, through a restart, and writes again once there is room', async () => {
  const expectNothingLeft = await noteTraces(root);
  const [well, recovering] = await Promise.all([target(), target({ code: 500 })]);
  const [healthy, late, crashing, deleted] = await Promise.all([
    Pod.create({ containers: [witness('app', { readinessProbe: well.probe() })] }),
    Pod.create({ containers: [witness('app', { readinessProbe: recovering.probe({ successThreshold: 2 }) })] }),
    Pod.create({ containers: [witness('app')] }, QUICK_RESTARTS),
    Pod.create({ containers: [witness('app')] }),
  ]);
  await Promise.all([allReady([healthy, crashing, deleted]), late.until('running', (pod) => running(pod, 'app'))]);
  const crash = (count) => {
    crashing.touch('app.die');
    return crashing.until('restarted', (pod) => ready(pod) && restarts(pod, 'app') === count, 20);
  };

  fill();
  recovering.code = 200;
  await Promise.all([allReady([late]), crash(1)]);
  expect(agent.log()).toMatch(/checkpoint could not be written.*ENOSPC/);
  const checks = [healthy, late].map(watchOver);

  // The checkpoints are now behind what has been published.
  const hostsFile = `${root}/pods/${uidOf(crashing)}/etc-hosts`;
  const hosts = readFileSync(hostsFile, 'utf8');
  await agent.restart();
  await agent.nodeReady();
  await crash(2);
  expect(readFileSync(hostsFile, 'utf8')).toBe(hosts);

  const created = await Pod.create({ containers: [witness('app')] });
  await eventually('it says why it waits', async () =>
    (await created.events()).some(({ message }) => /ENOSPC|no space left/i.test(message)),
  );
  await deleted.delete();
  await deleted.gone();

  rmSync(`${root}/ballast`);
  await allReady([created]);
  const newest = status(crashing.current, 'app').containerID.split('://')[1];
  await eventually('the checkpoint has caught up', () =>
    readFileSync(checkpointOf(crashing, root), 'utf8').includes(newest),
  );
  checks.forEach((check) => check());
  await expect.poll(() => [crashing, created].map((pod) => pod.lines('app').length)).toEqual([3, 1]);
  await expectNothingLeft();
});
