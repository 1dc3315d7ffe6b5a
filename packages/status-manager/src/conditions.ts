import type { Pod, PodCondition, PodFacts, PodPhase, PodStatus, ReadinessVerdict } from '@podwright/contracts';
import { formatTimestamp } from '@podwright/pod-model';

const YES: ReadinessVerdict = { ready: true };
const yes = (reason?: string, message?: string): ReadinessVerdict => ({ ready: true, reason, message });
const no = (reason?: string, message?: string): ReadinessVerdict => ({ ready: false, reason, message });
const listOf = (items: { name: string }[]): string => `[${items.map(({ name }) => name).join(' ')}]`;

export const isInitialized = ({ pod, initialized }: PodFacts): boolean =>
  initialized >= (pod.spec.initContainers?.length ?? 0);

export function containersVerdict(containers: { name: string; ready: boolean }[]): ReadinessVerdict {
  const unready = containers.filter(({ ready }) => !ready);
  return unready.length === 0 ? YES : no('ContainersNotReady', `containers with unready status: ${listOf(unready)}`);
}

function gatesVerdict({ spec, status }: Pod): ReadinessVerdict {
  const faults = (spec.readinessGates ?? []).flatMap(({ conditionType }) => {
    const gate = `pod readiness gate "${conditionType}"`;
    const found = status?.conditions?.find(({ type }) => type === conditionType);
    if (!found) return `corresponding condition of ${gate} does not exist.`;
    return found.status === 'True' ? [] : `the status of ${gate} is not "True", but ${found.status}`;
  });
  return faults.length === 0 ? YES : no('ReadinessGatesNotReady', faults.join(', '));
}

function resizeVerdicts({ resize, containers }: PodFacts): Record<string, ReadinessVerdict> {
  if (!resize) {
    const kept = containers.filter(({ allocated }) => allocated);
    const message = `this node cannot resize a pod in place; containers that keep their resources: ${listOf(kept)}`;
    return kept.length > 0 ? { PodResizePending: yes('Infeasible', message) } : {};
  }
  const { pending, inProgress } = resize;
  return {
    ...(pending && { PodResizePending: yes(pending.reason, pending.message) }),
    ...(inProgress && { PodResizeInProgress: yes(inProgress.error && 'Error', inProgress.error) }),
  };
}

interface Verdicts {
  phase: PodPhase;
  containers: ReadinessVerdict;
  policy: ReadinessVerdict;
}

export function conditionsOf(facts: PodFacts, { phase, containers, policy }: Verdicts): PodCondition[] {
  const { pod, sandbox, failure } = facts;
  const incomplete = listOf(pod.spec.initContainers?.slice(facts.initialized) ?? []);
  const initialized = isInitialized(facts)
    ? yes(phase === 'Succeeded' ? 'PodCompleted' : undefined)
    : no('ContainersNotInitialized', `containers with incomplete status: ${incomplete}`);
  const ended = phase === 'Succeeded' ? no('PodCompleted') : phase === 'Failed' ? no('PodFailed') : YES;
  const firstNo = (...verdicts: ReadinessVerdict[]): ReadinessVerdict => verdicts.find(({ ready }) => !ready) ?? YES;

  const verdicts: Record<string, ReadinessVerdict> = {
    PodReadyToStartContainers: { ready: sandbox?.state === 'ready' },
    Initialized: initialized,
    Ready: firstNo(ended, policy, initialized, gatesVerdict(pod)),
    ContainersReady: firstNo(ended, policy.withdrawn ? policy : containers),
    PodScheduled: YES,
    ...resizeVerdicts(facts),
  };
  if (failure?.disruptionTarget && phase === 'Failed') {
    verdicts.DisruptionTarget = yes('TerminationByKubelet', failure.message);
  }
  return Object.entries(verdicts).map(([type, { ready, reason, message }]) => ({
    type,
    status: ready ? 'True' : 'False',
    reason,
    message,
    observedGeneration: pod.metadata.generation,
  }));
}

/** A condition keeps its time while its status holds. If two earlier statuses agree with it, the later time is used. */
export function withTransitionTime(condition: PodCondition, earlier: PodStatus[], now: number): PodCondition {
  const times = earlier
    .flatMap(({ conditions = [] }) => conditions)
    .filter(({ type, status }) => type === condition.type && status === condition.status)
    .flatMap(({ lastTransitionTime }) => lastTransitionTime ?? []);
  return { ...condition, lastTransitionTime: times.sort().at(-1) ?? formatTimestamp(now) };
}
