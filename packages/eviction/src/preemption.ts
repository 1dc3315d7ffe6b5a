import type { Plugin, Pod, QosClass } from '@podwright/contracts';
import { podAmountOf, qosClassOf, SOURCE_ANNOTATION } from '@podwright/pod-model';
import { formatBytes, sum } from './figures';
import { evict, isCritical } from './victims';

/** By resource, in the units of `amountOf`. Each is above zero. */
type Shortfall = Record<string, number>;

const MOST_SPARED_FIRST: QosClass[] = ['Guaranteed', 'Burstable', 'BestEffort'];

const requestOf = (pod: Pod, resource: string): number =>
  resource === 'pods' ? 1 : podAmountOf(pod, 'requests', resource);
const isCovered = (shortfall: Shortfall): boolean => Object.keys(shortfall).length === 0;

/** What is still short once these pods are gone. */
function without(shortfall: Shortfall, pods: Pod[]): Shortfall {
  const left = Object.entries(shortfall).map(
    ([resource, amount]) => [resource, amount - sum(pods.map((pod) => requestOf(pod, resource)))] as const,
  );
  return Object.fromEntries(left.filter(([, amount]) => amount > 0));
}

/** Each pick is the pod that leaves the least to be found, and among equals the smallest. The pods must be enough. */
function fewestCovering(shortfall: Shortfall, pods: Pod[]): Pod[] {
  if (isCovered(shortfall)) return [];
  const gapLeftBy = (pod: Pod): number =>
    sum(Object.entries(without(shortfall, [pod])).map(([resource, amount]) => (amount / shortfall[resource]!) ** 2));
  const [best, ...others] = pods
    .map((pod) => ({ pod, gap: gapLeftBy(pod), memory: requestOf(pod, 'memory'), cpu: requestOf(pod, 'cpu') }))
    .sort((a, b) => a.gap - b.gap || a.memory - b.memory || a.cpu - b.cpu)
    .map(({ pod }) => pod);
  return [best!, ...fewestCovering(without(shortfall, [best!]), others)];
}

/** A class gives up only what the classes below it cannot. If all the pods together are not enough, none is chosen. */
export function choosePreempted(shortfall: Shortfall, pods: Pod[]): Pod[] {
  if (!isCovered(without(shortfall, pods))) return [];
  const classes = MOST_SPARED_FIRST.map((qos) => pods.filter((pod) => qosClassOf(pod) === qos));
  const chosen: Pod[] = [];
  for (const [index, members] of classes.entries()) {
    chosen.push(...fewestCovering(without(shortfall, [...chosen, ...classes.slice(index + 1).flat()]), members));
  }
  return chosen;
}

function describeAmounts(resources: string[], amountOf: (resource: string) => number): string {
  const format = (resource: string, amount: number): string =>
    resource === 'cpu' ? `${amount}m` : formatBytes(amount);
  return resources.map((resource) => `${resource} ${format(resource, amountOf(resource))}`).join(', ');
}

/** Makes room for a static or critical pod that lacks only resources, by evicting pods that are neither. */
export function preemption(): Plugin {
  return {
    name: 'preemption',
    start({ runtime, log }) {
      if (!runtime.capabilities.resourceLimits) log.info('Preemption is off: this runtime reserves no CPU or memory.');
    },
    async preempt({ shortfall = {} }, context) {
      const { host, admitted } = context;
      if (!host.runtime.capabilities.resourceLimits || !isCritical(context)) return false;
      // A pod that was admitted a moment ago is not in the directory yet.
      const sourceOf = ({ metadata }: Pod): string | undefined =>
        host.pods.get(metadata.uid)?.source ?? metadata.annotations?.[SOURCE_ANNOTATION];
      const victims = choosePreempted(
        shortfall,
        [...admitted].filter((pod) => !isCritical({ pod, source: sourceOf(pod) })),
      );
      const resources = Object.keys(shortfall);
      const lacked = describeAmounts(resources, (resource) => shortfall[resource]!);
      await Promise.all(
        victims.map((pod) =>
          evict(host, {
            pod,
            eviction: {
              reason: 'Preempting',
              message: 'Preempted in order to admit critical pod',
              disruptionTarget: true,
            },
            explanation: `A critical pod lacked ${lacked}. This ${qosClassOf(pod)} pod requested ${describeAmounts(resources, (resource) => requestOf(pod, resource))}.`,
          }),
        ),
      );
      return victims.length > 0;
    },
  };
}
