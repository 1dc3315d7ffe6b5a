import type { Plugin, Pod, Quantity, Rejection } from '@podwright/contracts';
import { amountOf } from '@podwright/pod-model';
import { checkResources, demandOf, portsAreFree, type Demand } from './demand';
import { selectsNode, toleratesTaints, type NodeTraits } from './placement';

export type { NodeTraits };

export interface NodeAdmissionOptions {
  /** With `pods` for their number. A resource that is left out is not counted. */
  allocatable?: Record<string, Quantity>;
  /** Asked again with `fresh` before a pod is rejected. Without it, selectors, affinity and taints are not checked. */
  nodeTraits?: (options?: { fresh?: boolean }) => NodeTraits | Promise<NodeTraits>;
}

// The kubelet names the first of these that is short.
const FIRST_RESOURCES = ['pods', 'cpu', 'memory', 'ephemeral-storage'];

const failed = (reason: string, why: string): Rejection => ({ reason, message: `Predicate ${reason} failed: ${why}` });

/** Rejects a pod that does not fit the node or does not belong on it, with the kubelet's reasons and messages. */
export function nodeAdmission({ allocatable = {}, nodeTraits }: NodeAdmissionOptions = {}): Plugin {
  const resources = [...new Set([...FIRST_RESOURCES, ...Object.keys(allocatable)])].filter(
    (name) => name in allocatable,
  );
  const room = new Map(resources.map((name) => [name, amountOf({ requests: allocatable }, 'requests', name)]));

  // Every admission adds up all the pods before it, so each one's quantities are parsed only once.
  const demands = new WeakMap<Pod['spec'], Demand>();
  function demand(pod: Pod): Demand {
    let found = demands.get(pod.spec);
    if (!found) demands.set(pod.spec, (found = demandOf(pod, resources)));
    return found;
  }

  async function checkPlacement(pod: Pod, node: string, fresh: boolean): Promise<Rejection | undefined> {
    if (!nodeTraits) return undefined;
    const { labels, taints } = await nodeTraits({ fresh });
    if (!selectsNode(pod, node, labels))
      return failed('NodeAffinity', "node(s) didn't match Pod's node affinity/selector");
    if (!toleratesTaints(pod, taints))
      return failed('TaintToleration', "node(s) had taints that the pod didn't tolerate");
    return undefined;
  }

  return {
    name: 'node-admission',
    async admit(soFar, { pod, admitted, host }) {
      if (soFar) return soFar;
      const others = Array.from(admitted, demand);
      const shortage = checkResources(demand(pod), others, room);
      if (shortage) return shortage;
      if (!portsAreFree(demand(pod), others)) {
        return failed('NodePorts', "node(s) didn't have free ports for the requested pod ports");
      }
      // The scheduler may have seen a newer Node than this agent has.
      return (await checkPlacement(pod, host.node.name, false)) && checkPlacement(pod, host.node.name, true);
    },
  };
}
