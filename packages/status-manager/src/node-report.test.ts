import { silentLog } from '@podwright/contracts';
import { expect, it } from 'vitest';
import { createNodeReport } from './node-report';

const twoOwners = () => ['a', 'b'].map(createNodeReport(silentLog));

it('merges the shares, and takes a resource with no allocatable amount as allocatable in full', () => {
  const [a, b] = twoOwners();
  a.set({ capacity: { cpu: 2, pods: 110 }, allocatable: { cpu: 1 }, notReady: ['disk'], volumesInUse: ['y'] });
  b.set({ capacity: { 'x/widget': 2 }, notReady: ['shutdown'], volumesInUse: ['x', 'y'] });
  expect(a.get()).toMatchObject({
    capacity: { cpu: 2, pods: 110, 'x/widget': 2 },
    allocatable: { cpu: 1, pods: 110, 'x/widget': 2 },
    notReady: ['disk', 'shutdown'],
    volumesInUse: ['x', 'y'],
  });
});

it("replaces its own share, and leaves the other's", () => {
  const [a, b] = twoOwners();
  a.set({ labels: { one: '1' } });
  b.set({ labels: { two: '2' } });
  a.set({});
  expect(b.get().labels).toEqual({ two: '2' });
});

it.each([
  [{ capacity: { cpu: 1 } }, { allocatable: { cpu: 1 } }, 'resource cpu'],
  [
    { conditions: [{ type: 'Hot', status: 'True' }] },
    { conditions: [{ type: 'Hot', status: 'False' }] },
    'condition Hot',
  ],
  [{ labels: { zone: 'x' } }, { labels: { zone: 'y' } }, 'label zone'],
])('refuses a share that clashes, names both plugins, and changes nothing (%#)', (first, second, what) => {
  const [a, b] = twoOwners();
  a.set(first);
  const before = a.get();
  expect(() => b.set(second)).toThrow(`The plugins a and b both report the ${what}`);
  expect(a.get()).toBe(before);
});

it.each([
  [{ conditions: [{ type: 'Ready', status: 'True' }] }, 'the condition Ready. Set notReady'],
  [{ conditions: [{ type: 'Hot', status: true }] }, 'the condition Hot to true. Its status must be "True"'],
  [{ capacity: { 'x/disk': '2 GB' } }, 'the resource x/disk, and "2 GB" is not a quantity'],
  [{ labels: { rack: 9 } }, 'rack to 9. A label or annotation must be a string'],
])('refuses the share %j', (share, fault) => {
  expect(() => twoOwners()[0].set(share)).toThrow(`The plugin a sets ${fault}`);
});

it('tells followers of each change and of nothing else, past one that throws', () => {
  const [a, b] = twoOwners();
  const seen = [];
  b.follow(() => JSON.parse('{'));
  const cancel = b.follow(() => seen.push(b.get().labels.n));
  const share = { labels: { n: '1' } };
  a.set(share);
  a.set({ labels: { n: '1' } });
  share.labels.n = '2';
  a.set(share);
  cancel();
  a.set({});
  expect(seen).toEqual(['1', '2']);
});
