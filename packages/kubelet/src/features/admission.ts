import { feature } from '../feature';
import { integer, mapOf, quantity, threshold } from '../settings/kinds';
import { optional, setting } from '../settings/setting';
import { cluster } from './cluster';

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
  async create(_, kubelet) {
    const { nodeAdmission } = await import('@podwright/node');
    const nodeTraits = (await kubelet.pluginOf(cluster))?.nodeTraits;
    return nodeAdmission({ allocatable: kubelet.machine.allocatable, nodeTraits });
  },
});
