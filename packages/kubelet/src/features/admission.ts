import { feature } from '../feature';
import { integer, mapOf, quantity, threshold } from '../settings/kinds';
import { optional, setting } from '../settings/setting';

/** What `kubelet.machine` is worked out from. */
export const ALLOCATABLE = {
  maxPods: setting(integer(1), 110, { flag: 'max-pods' }),
  systemReserved: setting(mapOf(quantity), {}, { flag: 'system-reserved' }),
  kubeReserved: setting(mapOf(quantity), {}, { flag: 'kube-reserved' }),
  evictionHard: optional(mapOf(threshold, '<'), {
    flag: 'eviction-hard',
    unused: () => ['evictionHard (it sets allocatable and pressure, but nothing is evicted)'],
  }),
};

export const osAdmission = feature({
  name: 'os-admission',
  create: async () => (await import('@podwright/node')).osAdmission(),
});

export const nodeAdmission = feature({
  name: 'node-admission',
  settings: ALLOCATABLE,
  create: async (_, { machine }) =>
    (await import('@podwright/node')).nodeAdmission({ allocatable: machine.allocatable }),
});
