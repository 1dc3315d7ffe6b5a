import type { ContainerStatus, PodFacts, PodStatus, ReadinessContext, ReadinessVerdict } from '@podwright/contracts';
import { containersOf, formatTimestamp, qosClassOf, type Role } from '@podwright/pod-model';
import { conditionsOf, containersVerdict, withTransitionTime } from './conditions';
import { containerStatus, isOver } from './container-status';
import { phaseOf } from './phase';

export interface DeriveOptions {
  /** Milliseconds since the epoch. */
  now: number;
  /** The node's addresses, the primary first. */
  hostIps: string[];
  /** The pod's last status. After a restart there may be two: the one that was stored and the one that was published. */
  earlier?: PodStatus[];
  readiness?: (soFar: ReadinessVerdict, context: ReadinessContext) => ReadinessVerdict;
}

/** A pod's status, as plain JSON. */
export function deriveStatus(facts: PodFacts, options: DeriveOptions): PodStatus {
  const { pod, failure } = facts;
  const { earlier = [] } = options;
  const generation = Math.max(pod.metadata.generation ?? 0, ...earlier.map((status) => status.observedGeneration ?? 0));
  const status: PodStatus = {
    ...(failure?.rejected ? { phase: 'Failed' } : admittedStatus(facts, options)),
    ...(failure && (failure.rejected || isOver(facts)) && { reason: failure.reason, message: failure.message }),
    startTime: formatTimestamp(facts.startedAt),
    qosClass: qosClassOf(pod),
    observedGeneration: generation || undefined,
  };
  // Fields that are not set are left out, as they are on the wire.
  return JSON.parse(JSON.stringify(status)) as PodStatus;
}

function admittedStatus(facts: PodFacts, { now, hostIps, earlier = [], readiness }: DeriveOptions): PodStatus {
  const { pod, sandbox } = facts;
  const all = containersOf(pod).map((subject) => ({ role: subject.role, status: containerStatus(subject, facts) }));
  const having = (...roles: Role[]): ContainerStatus[] =>
    all.filter(({ role }) => roles.includes(role)).map(({ status }) => status);

  const serving = all.filter(({ role }) => role === 'sidecar' || role === 'regular');
  const context: ReadinessContext = {
    pod,
    containers: serving.map(({ role, status: { name, ready, started = false, state } }) => ({
      name,
      ready,
      started,
      sidecar: role === 'sidecar',
      instanceId: state.running && facts.containers.find((container) => container.name === name)?.current?.id,
    })),
    sandboxId: sandbox?.state === 'ready' ? sandbox.id : undefined,
    terminating: facts.stage !== 'active',
  };
  const containers = containersVerdict(context.containers);
  const policy = readiness?.(containers, context) ?? containers;
  if (policy.withdrawn) for (const { status } of serving) status.ready = false;

  const phase = phaseOf(facts, having('regular'));
  const podIps = sandbox?.hostNetwork || pod.spec.hostNetwork ? hostIps : (sandbox?.ips ?? []);
  return {
    phase,
    conditions: conditionsOf(facts, { phase, containers, policy }).map((condition) =>
      withTransitionTime(condition, earlier, now),
    ),
    hostIP: hostIps[0],
    hostIPs: unlessEmpty(hostIps.map((ip) => ({ ip }))),
    podIP: podIps[0],
    podIPs: unlessEmpty(podIps.map((ip) => ({ ip }))),
    initContainerStatuses: unlessEmpty(having('init', 'sidecar')),
    containerStatuses: having('regular').sort(byName),
    ephemeralContainerStatuses: unlessEmpty(having('ephemeral').sort(byName)),
  };
}

const unlessEmpty = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);
const byName = (a: ContainerStatus, b: ContainerStatus): number => (a.name < b.name ? -1 : 1);
