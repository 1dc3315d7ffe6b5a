import { mkdirSync } from 'node:fs';
import { pod, testHost } from '@podwright/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { podSetup } from '../plugin';
import { EVERYTHING, tempFolder } from '../setup.test-kit';
import { enforceAllocatable } from './allocatable';

const limits = { cpuShares: 2048, memoryBytes: 2 ** 30 };
const failure = (code) => Object.assign(new Error(code), { code });
const reasonsOf = (host) => host.nodeEvents.map(({ reason }) => reason);

it.each([
  [true, ['NodeAllocatableEnforced']],
  [false, []],
])('with enforceAllocatable %s, gives the Node the events %j', async (enforceAllocatable, reasons) => {
  const host = testHost();
  onTestFinished(host.stop);
  const mountPoint = tempFolder();
  for (const name of ['cpu', 'memory']) mkdirSync(`${mountPoint}/${name}`);
  const plugin = podSetup({ rootDirectory: tempFolder(), cgroups: { mountPoint, enforceAllocatable } });
  const { node, clock, log, signal, recordEvent } = host;
  const runtime = { capabilities: EVERYTHING, images: {} };
  const setup = plugin.setup({ node, clock, log, signal, recordEvent, runtime, volumeKinds: {} });
  plugin.start(host);
  for (const uid of ['a', 'b']) await setup.prepare(pod({}, { uid }), signal);
  expect(reasonsOf(host)).toEqual(reasons);
});

it('goes on without the memory limit while pods use more, and tries each minute', async () => {
  const host = testHost();
  let used = 2 ** 31;
  const applied = [];
  await enforceAllocatable(host, limits, async (each) => {
    if (each.memoryBytes < used) throw failure('EBUSY');
    applied.push(each);
  });
  await host.clock.advance(60_000);
  expect(applied).toEqual([{ cpuShares: 2048 }]);
  used = 0;
  await host.clock.advance(180_000);
  expect(applied.slice(1)).toEqual([limits]);
  expect(reasonsOf(host)).toEqual([...Array(2).fill('FailedNodeAllocatableEnforcement'), 'NodeAllocatableEnforced']);
});

it('rejects with any other failure', async () => {
  const apply = vi.fn().mockRejectedValueOnce(failure('EACCES'));
  await expect(enforceAllocatable(testHost(), limits, apply)).rejects.toThrow('EACCES');
});
