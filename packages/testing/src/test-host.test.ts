import { provide, serviceKey } from '@podwright/contracts';
import { expect, it, vi } from 'vitest';
import { pod } from './builders';
import { testHost } from './test-host';

const web = pod();
const { uid } = web.metadata;

it('tells listeners of each version of a pod, and of its removal', () => {
  const host = testHost();
  const listener = { changed: vi.fn(), removed: vi.fn() };
  host.pods.follow(listener);
  host.putPod(web);
  const last = host.putPod(web, { stage: 'terminating' });
  host.removePod(uid);
  expect(listener.changed.mock.calls.map(([{ version, stage }]) => [version, stage])).toEqual([
    [1, 'active'],
    [2, 'terminating'],
  ]);
  expect(listener.removed).toHaveBeenCalledExactlyOnceWith(last);
});

it('calls no pod gone until the sources have reported', () => {
  const host = testHost({ pods: [web] });
  expect([host.pods.isGone(uid), host.pods.isGone('other')]).toEqual([false, true]);
  host.sourcesReported = false;
  expect(host.pods.isGone('other')).toBe(false);
});

it('fails an evicted pod, and ignores requests about one that is gone', async () => {
  const host = testHost({ pods: [web] });
  await host.evictPod(uid, { reason: 'Evicted', message: 'Low on memory.' });
  await host.evictPod('other', { reason: 'Evicted', message: 'Low on memory.' });
  host.restartContainers(uid, { containers: ['app'], message: 'Too late.' });
  expect(host.evictions).toEqual([{ uid, reason: 'Evicted', message: 'Low on memory.' }]);
  expect(host.restarts).toEqual([]);
  expect(host.pods.get(uid)).toMatchObject({ stage: 'finished', pod: { status: { phase: 'Failed' } } });
});

it('hands its state to the next host as JSON, less that of removed pods', async () => {
  const previous = testHost({ pods: [web] });
  await previous.state.set(uid, 1);
  await previous.state.set('other', { at: new Date(0) });
  await previous.nodeState.set(['w0']);
  previous.removePod(uid);
  const { state, nodeState } = testHost({ previous });
  expect(state.uids()).toEqual(['other']);
  expect([state.get('other'), nodeState.get()]).toEqual([{ at: '1970-01-01T00:00:00.000Z' }, ['w0']]);
});

it('gives the services that it has, and throws only from `use` for the rest', () => {
  const [given, added] = [serviceKey('given'), serviceKey('added')];
  const host = testHost({ services: [provide(given, () => 1)] });
  expect(host.find(added)).toBeUndefined();
  expect(() => host.use(added)).toThrow('No plugin provides added.');
  host.provide(added, 2);
  expect([host.use(given), host.use(added)]).toEqual([1, 2]);
});

it("merges the shares of the node's report, and refuses a clash", () => {
  const host = testHost();
  const changed = vi.fn();
  host.nodeReport.follow(changed);
  host.reportAs('capacity', { capacity: { cpu: '2' }, allocatable: { cpu: '1' } });
  host.nodeReport.set({ capacity: { widget: '2' } });
  host.nodeReport.set({ capacity: { widget: '2' } });
  expect(() => host.nodeReport.set({ capacity: { cpu: '4' } })).toThrow('the resource cpu');
  expect(host.nodeReport.get().allocatable).toEqual({ cpu: '1', widget: '2' });
  expect(changed).toHaveBeenCalledTimes(2);
});
