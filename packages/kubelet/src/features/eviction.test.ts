import { expect, it } from 'vitest';
import { pluginsFor } from '../kubelet.test-kit';

const ALL = ['image-gc', 'eviction', 'storage-limits', 'preemption', 'graceful-shutdown'];
const OFF = {
  evictionHard: {},
  localStorageCapacityIsolation: false,
  preemptForCriticalPods: false,
  imageGCHighThresholdPercent: 100,
};

it.each([
  [{}, ALL.slice(0, -1)],
  [OFF, []],
  [{ ...OFF, shutdownGracePeriod: '0s', imageMaximumGCAge: '0s', evictionPressureTransitionPeriod: '0s' }, []],
  [{ ...OFF, mergeDefaultEvictionSettings: true, imageMaximumGCAge: '1h' }, ['image-gc', 'eviction']],
  [
    { ...OFF, shutdownGracePeriodByPodPriority: [{ priority: 0, shutdownGracePeriodSeconds: 5 }] },
    ['graceful-shutdown'],
  ],
])('%j turns on %j', async (settings, on) => {
  const { names, warnings } = await pluginsFor(settings);
  expect([names.filter((name) => ALL.includes(name)), warnings]).toEqual([on, []]);
});

it.each([
  [{ evictionSoft: { 'memory.available': '1Gi' } }, /evictionSoftGracePeriod/],
  [{ shutdownGracePeriodByPodPriority: [{ priority: 1, seconds: 5 }] }, /shutdownGracePeriodSeconds/],
  [{ kubeReserved: { pid: '1T' } }, /every pid/],
])('refuses %j', (settings, message) => expect(pluginsFor(settings)).rejects.toThrow(message));
