import type { NodeCondition, NodeObject, NodeReport, NodeStatus, Quantity, Timestamp } from '@podwright/contracts';
import { isExtendedResource, parseQuantity } from '@podwright/pod-model';
import { patchConditions, patchFields, replaceList, unlessEmpty, type Patch } from '../merge-patch';
import type { Health } from './health';

/** Each with its reason and message when there is none, and when there is. */
const PRESSURES = [
  {
    kind: 'memory',
    type: 'MemoryPressure',
    without: ['KubeletHasSufficientMemory', 'the node has enough memory'],
    under: ['KubeletHasInsufficientMemory', 'the node is short of memory'],
  },
  {
    kind: 'disk',
    type: 'DiskPressure',
    without: ['KubeletHasNoDiskPressure', 'the node has enough disk space'],
    under: ['KubeletHasDiskPressure', 'the node is short of disk space'],
  },
  {
    kind: 'pid',
    type: 'PIDPressure',
    without: ['KubeletHasSufficientPID', 'the node has enough process IDs'],
    under: ['KubeletHasInsufficientPID', 'the node is short of process IDs'],
  },
] as const;

/** What this agent has put on the Node, and so must take back once nothing reports it. */
export interface Owned {
  resources: string[];
  conditions: string[];
}

export interface StatusInputs {
  /** What the options say. It fills what the report leaves out. */
  configured: NodeStatus;
  report: Required<NodeReport>;
  health: Health;
  owned: Owned;
  /** A cloud's controller owns the addresses, once there are any. */
  externalCloud: boolean;
  now: Timestamp;
  /** Without it the conditions keep their heartbeat times, so that only a real change makes a patch. */
  heartbeat: boolean;
}

type Resources = Record<string, Quantity>;

const isHugePages = (resource: string): boolean => resource.startsWith('hugepages-');

export function ownedBy({ configured, report }: Pick<StatusInputs, 'configured' | 'report'>): Owned {
  const resources = { ...configured.capacity, ...configured.allocatable, ...report.capacity, ...report.allocatable };
  return { resources: Object.keys(resources), conditions: report.conditions.map(({ type }) => type) };
}

/** The status that the Node should have. */
export function nodeStatus(node: NodeObject | undefined, inputs: StatusInputs): NodeStatus {
  const { configured, report, health, now, heartbeat } = inputs;
  const current = node?.status ?? {};
  const conditions = conditionsOf(inputs).map((condition) => {
    const before = current.conditions?.find(({ type }) => type === condition.type);
    return {
      ...condition,
      lastHeartbeatTime: heartbeat ? now : before?.lastHeartbeatTime,
      lastTransitionTime: (before?.status === condition.status && before.lastTransitionTime) || now,
    };
  });
  const { runtime } = health;
  const ownAddresses = report.addresses.length > 0 ? report.addresses : configured.addresses;
  return {
    ...resourcesOf(node, inputs),
    conditions,
    addresses: inputs.externalCloud && current.addresses?.length ? current.addresses : ownAddresses,
    daemonEndpoints: configured.daemonEndpoints,
    nodeInfo: {
      ...configured.nodeInfo,
      ...(runtime && { containerRuntimeVersion: `${runtime.name}://${runtime.version}` }),
    },
    images: report.images,
    volumesInUse: report.volumesInUse,
    runtimeHandlers: runtime
      ? runtime.handlers?.map(({ name, recursiveReadOnlyMounts = false, userNamespaces = false }) => ({
          name,
          features: { recursiveReadOnlyMounts, userNamespaces },
        }))
      : current.runtimeHandlers,
    features: runtime ? runtime.features : current.features,
  };
}

function conditionsOf({ health: { pressure, problem }, report }: StatusInputs): NodeCondition[] {
  const fallbacks = PRESSURES.map(({ kind, type, without, under }): NodeCondition => {
    const [reason, message] = pressure[kind] ? under : without;
    return { type, status: pressure[kind] ? 'True' : 'False', reason, message };
  });
  const problems = [...(problem ? [problem] : []), ...report.notReady];
  const ready: NodeCondition =
    problems.length > 0
      ? { type: 'Ready', status: 'False', reason: 'KubeletNotReady', message: problems.join('; ') }
      : { type: 'Ready', status: 'True', reason: 'KubeletReady', message: 'Podwright is ready to run pods' };
  const all = [...fallbacks, ...report.conditions, ready];
  return [...new Map(all.map((condition) => [condition.type, condition])).values()];
}

function resourcesOf(node: NodeObject | undefined, inputs: StatusInputs): Pick<NodeStatus, 'capacity' | 'allocatable'> {
  const { configured, report, owned } = inputs;
  const current = node?.status ?? {};
  // What an agent advertised, and none does now, would go on drawing pods that cannot start here.
  const withdrawn = [...owned.resources, ...advertisedByKubelet(node)];
  const others: Resources = {};
  for (const name of Object.keys({ ...current.capacity, ...current.allocatable })) {
    if (isExtendedResource(name)) others[name] = withdrawn.includes(name) ? '0' : (current.capacity?.[name] ?? '0');
    else if (owned.resources.includes(name) && !isHugePages(name)) others[name] = '0';
  }
  return {
    capacity: { ...others, ...configured.capacity, ...report.capacity },
    allocatable: { ...others, ...configured.allocatable, ...report.capacity, ...report.allocatable },
  };
}

interface ManagedFields {
  manager?: string;
  fieldsV1?: { 'f:status'?: { 'f:capacity'?: object } };
}

/** Only the record of who wrote which field tells a kubelet's devices from the resources that an operator patched on. */
function advertisedByKubelet(node: NodeObject | undefined): string[] {
  const { managedFields = [] } = (node?.metadata ?? {}) as { managedFields?: ManagedFields[] };
  return managedFields
    .filter(({ manager }) => manager === 'kubelet')
    .flatMap(({ fieldsV1 }) => Object.keys(fieldsV1?.['f:status']?.['f:capacity'] ?? {}))
    .map((field) => field.replace(/^f:/, ''));
}

export function nodeStatusPatch(current: NodeStatus, wanted: NodeStatus, owned: Owned): Patch | undefined {
  const { daemonEndpoints, images, volumesInUse, runtimeHandlers, features } = wanted;
  return unlessEmpty({
    conditions: patchConditions(current.conditions, wanted.conditions, owned.conditions),
    addresses: replaceList(current.addresses, wanted.addresses),
    capacity: patchResources(current.capacity, wanted.capacity),
    allocatable: patchResources(current.allocatable, wanted.allocatable),
    nodeInfo: patchFields(current.nodeInfo, wanted.nodeInfo ?? {}),
    // The API server acts on the features that a kubelet declared, which this agent may lack.
    ...patchFields(current, { daemonEndpoints, images, volumesInUse, runtimeHandlers, features }, ['declaredFeatures']),
  });
}

/** The API server respells quantities, so they are compared by value. Sizes of huge pages that nothing reports go. */
function patchResources(current: Resources = {}, wanted: Resources = {}): Patch | undefined {
  const changed = Object.entries(wanted).filter(
    ([name, amount]) => current[name] === undefined || parseQuantity(current[name]) !== parseQuantity(amount),
  );
  const removed = Object.keys(current).filter((name) => isHugePages(name) && wanted[name] === undefined);
  return unlessEmpty(Object.fromEntries([...changed, ...removed.map((name) => [name, null] as const)]));
}
