import { feature } from '../feature';
import { integer, mapOf, quantity } from '../settings/kinds';
import { setting } from '../settings/setting';
import { HARD_THRESHOLDS } from './eviction';

export const RESERVED = {
  systemReserved: setting(mapOf(quantity), {}, { flag: 'system-reserved' }),
  kubeReserved: setting(mapOf(quantity), {}, { flag: 'kube-reserved' }),
};

/** What `kubelet.machine` is worked out from. */
export const ALLOCATABLE = {
  maxPods: setting(integer(1), 110, { flag: 'max-pods' }),
  ...RESERVED,
  ...HARD_THRESHOLDS,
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
