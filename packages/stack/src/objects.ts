import { isDeepStrictEqual } from 'node:util';
import { onAbort, type ConfigMap, type Plugin, type PluginHost, type Pod, type Secret } from '@podwright/contracts';
import type { PlanStore } from './plan';
import { SERVICE_NETWORK } from './services/network';

/** Supplies the plan's ConfigMaps and Secrets, and the Services that pods' variables are made from. */
export function objects(plan: PlanStore): Plugin {
  let host: PluginHost;
  const find = (kind: string, name: string, pod: Pod): ConfigMap | Secret | undefined =>
    plan.get().data.get(`${kind} ${pod.metadata.namespace}/${name}`);

  return {
    name: 'stack-objects',
    wants: [SERVICE_NETWORK],
    start: (given) => void (host = given),
    objects: {
      get: async (kind, name, pod) => find(kind, name, pod),
      follow(kind, name, pod, onChange, signal) {
        let last = find(kind, name, pod);
        const cancel = plan.follow(() => {
          const before = last;
          last = find(kind, name, pod);
          if (!isDeepStrictEqual(before, last)) onChange();
        });
        onAbort(signal, cancel);
      },
      services: async (pod) => (await host.find(SERVICE_NETWORK)?.servicesFor(pod)) ?? [],
    },
  };
}
