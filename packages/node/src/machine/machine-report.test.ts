import { utimes } from 'node:fs/promises';
import { seconds, testHost } from '@podwright/testing';
import { expect, it, vi } from 'vitest';
import { machineReport } from './machine-report';

vi.mock('node:fs/promises');
vi.mock('./node-ip', () => ({ noteNodeIp: async () => {} }));

function start() {
  const host = testHost();
  machineReport({ capacity: { cpu: '2' }, allocatable: { cpu: '1' }, rootDir: '/node' }).start(host);
  return host;
}

it("reports the machine's resources and addresses", () => {
  expect(start().nodeReport.get()).toMatchObject({
    capacity: { cpu: '2' },
    allocatable: { cpu: '1' },
    addresses: [
      { type: 'InternalIP', address: '192.0.2.1' },
      { type: 'Hostname', address: 'node-1' },
    ],
  });
});

it('makes the node unready while its disk hangs, with one call at a time, and takes an error for an answer', async () => {
  let fail;
  vi.mocked(utimes).mockImplementation(() => new Promise((_, reject) => (fail = reject)));
  const host = start();
  await host.clock.advance(seconds(24));
  expect(host.nodeReport.get().notReady).toEqual([]);
  await host.clock.advance(seconds(600));
  expect(host.nodeReport.get().notReady).toEqual(['the disk under /node has not answered for 15 s']);
  expect(utimes).toHaveBeenCalledOnce();
  fail(new Error('EROFS'));
  await host.clock.advance(1);
  expect(host.nodeReport.get()).toMatchObject({ notReady: [], capacity: { cpu: '2' } });
  host.stop();
  expect(host.clock.pendingTimers()).toBe(0);
});
