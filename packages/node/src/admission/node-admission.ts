import {
  CLUSTER_NODE,
  type AdmissionContext,
  type NodeTraits,
  type Plugin,
  type PluginHost,
  type Quantity,
  type Rejection,
} from '@podwright/contracts';
import { amountOf, containersOf, FILE_SOURCE, isExtendedResource, SOURCE_ANNOTATION } from '@podwright/pod-model';
import { checkResources, demandOf, portsAreFree } from './demand';
import { selectsNode, toleratesTaints } from './placement';

export interface NodeAdmissionOptions {
  /**
   * With `pods` for their number. The node's report outranks it, and the Node object adds extended resources. A
   * resource that none of the three has is not counted.
   */
  allocatable?: Record<string, Quantity>;
  /**
   * Asked again with `fresh` before a pod is rejected. Defaults to the cluster's Node. With neither, selectors,
   * affinity and taints are not checked.
   */
  nodeTraits?: (options?: { fresh?: boolean }) => NodeTraits | Promise<NodeTraits>;
}

// The kubelet names the first of these that is short.
const FIRST_RESOURCES = ['pods', 'cpu', 'memory', 'ephemeral-storage'];

const failed = (reason: string, why: string): Rejection => ({ reason, message: `Predicate ${reason} failed: ${why}` });

/** Rejects a pod that does not fit the node or does not belong on it, with the kubelet's reasons and messages. */
export function nodeAdmission(options: NodeAdmissionOptions = {}): Plugin {
  return {
    name: 'node-admission',
    wants: [CLUSTER_NODE],
    async admit(soFar, context) {
      if (soFar) return soFar;
      const others = Array.from(context.admitted, demandOf);
      const wanted = demandOf(context.pod);
      const shortage = checkResources(wanted, others, await allocatableFor(context, options));
      const conflict = portsAreFree(wanted, others)
        ? // The scheduler may have seen a newer Node than this agent has.
          (await checkPlacement(context, options, false)) && (await checkPlacement(context, options, true))
        : failed('NodePorts', "node(s) didn't have free ports for the requested pod ports");
      // Preemption must not make room for a pod that would be rejected all the same.
      return shortage && conflict ? { reason: shortage.reason, message: shortage.message } : (shortage ?? conflict);
    },
  };
}

async function allocatableFor(
  { pod, host }: AdmissionContext,
  options: NodeAdmissionOptions,
): Promise<Map<string, number>> {
  const report = host.nodeReport.get();
  const own = { ...options.allocatable, ...report.capacity, ...report.allocatable };
  const asksForOther = containersOf(pod).some(({ container: { resources } }) =>
    Object.keys({ ...resources?.limits, ...resources?.requests }).some(
      (name) => isExtendedResource(name) && !(name in own),
    ),
  );
  const requests = { ...(asksForOther && (await extendedResourcesOfNode(host))), ...own };
  const names = new Set([...FIRST_RESOURCES.filter((name) => name in requests), ...Object.keys(requests)]);
  return new Map([...names].map((name) => [name, amountOf({ requests }, 'requests', name)]));
}

/** Those that someone has patched onto the Node, perhaps only a moment ago. */
async function extendedResourcesOfNode(host: PluginHost): Promise<Record<string, Quantity>> {
  const status = (await host.find(CLUSTER_NODE)?.read({ fresh: true }))?.status;
  const all = Object.entries({ ...status?.capacity, ...status?.allocatable });
  return Object.fromEntries(all.filter(([name]) => isExtendedResource(name)));
}

async function checkPlacement(
  { pod, host, source }: AdmissionContext,
  { nodeTraits }: NodeAdmissionOptions,
  fresh: boolean,
): Promise<Rejection | undefined> {
  const traits = await (nodeTraits ? nodeTraits({ fresh }) : traitsOfNode(host, fresh));
  if (!traits) return undefined;
  if (!selectsNode(pod, host.node.name, traits.labels)) {
    return failed('NodeAffinity', "node(s) didn't match Pod's node affinity/selector");
  }
  // The agent always tells the source. A caller that is older than that has only the annotation to go by.
  const isStatic = (source ?? pod.metadata.annotations?.[SOURCE_ANNOTATION]) === FILE_SOURCE;
  if (!isStatic && !toleratesTaints(pod, traits.taints)) {
    return failed('TaintToleration', "node(s) had taints that the pod didn't tolerate");
  }
  return undefined;
}

async function traitsOfNode(host: PluginHost, fresh: boolean): Promise<NodeTraits | undefined> {
  const node = await host.find(CLUSTER_NODE)?.read({ fresh });
  return node && { labels: node.metadata.labels ?? {}, taints: node.spec?.taints ?? [] };
}
