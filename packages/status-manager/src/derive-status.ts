import type {
  ContainerStatus,
  PodFacts,
  PodPhase,
  PodStatus,
  ReadinessContext,
  ReadinessVerdict,
} from '@podwright/contracts';
import { containersOf, formatTimestamp, hasEnded, qosClassOf, sortPodIps, type Role } from '@podwright/pod-model';
import { conditionsOf, containersVerdict, isInitialized, withTransitionTime } from './conditions';
import { containerStatus, isOver } from './container-status';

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
  const { pod, failure, awaitingAdmission, awaitingRelease } = facts;
  const { earlier = [] } = options;
  const generation = Math.max(pod.metadata.generation ?? 0, ...earlier.map((status) => status.observedGeneration ?? 0));
  const status: PodStatus = {
    ...(failure?.rejected ? { phase: 'Failed' } : fullStatus(facts, options)),
    message: awaitingRelease,
    ...(failure && (failure.rejected || isOver(facts)) && { reason: failure.reason, message: failure.message }),
    ...(awaitingAdmission ? { message: awaitingAdmission } : { startTime: formatTimestamp(facts.startedAt) }),
    qosClass: qosClassOf(pod),
    observedGeneration: generation || undefined,
  };
  // Fields that are not set are left out, as they are on the wire.
  return JSON.parse(JSON.stringify(status)) as PodStatus;
}

function fullStatus(facts: PodFacts, { now, hostIps, earlier = [], readiness }: DeriveOptions): PodStatus {
  const { pod, sandbox } = facts;
  const byContainer = new Map(facts.containers.map((container) => [container.name, container]));
  const all = containersOf(pod).map((subject) => ({
    role: subject.role,
    status: containerStatus(subject, byContainer.get(subject.container.name), facts),
  }));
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
      instanceId: state.running && byContainer.get(name)?.current?.id,
    })),
    sandboxId: sandbox?.state === 'ready' ? sandbox.id : undefined,
    terminating: facts.stage !== 'active',
  };
  const containers = containersVerdict(context.containers);
  // A policy has not seen a pod that awaits admission, and could not make it ready.
  const policy = facts.awaitingAdmission ? containers : (readiness?.(containers, context) ?? containers);
  if (policy.withdrawn) for (const { status } of serving) status.ready = false;

  const phase = phaseOf(facts, having('regular'));
  const podIps = sandbox?.hostNetwork || pod.spec.hostNetwork ? hostIps : sortPodIps(sandbox?.ips ?? [], hostIps);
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

/** A final phase waits until nothing runs: it tells the scheduler that the pod's resources are free. */
function phaseOf(facts: PodFacts, regular: ContainerStatus[]): PodPhase {
  const known = facts.pod.status;
  if (known?.phase && hasEnded(known)) return known.phase;
  if (isOver(facts)) {
    return !facts.failure && regular.every(({ state }) => state.terminated?.exitCode === 0) ? 'Succeeded' : 'Failed';
  }
  const yetToRun = regular.some(({ state, lastState }) => state.waiting && !lastState.terminated);
  return yetToRun || !isInitialized(facts) ? 'Pending' : 'Running';
}

const unlessEmpty = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);
const byName = (a: ContainerStatus, b: ContainerStatus): number => (a.name < b.name ? -1 : 1);
