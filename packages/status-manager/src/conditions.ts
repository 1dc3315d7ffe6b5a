import type { Pod, PodCondition, PodFacts, PodPhase, PodStatus, ReadinessVerdict } from '@podwright/contracts';
import { formatTimestamp } from '@podwright/pod-model';
import { isInitialized } from './phase';

const YES: ReadinessVerdict = { ready: true };
const no = (reason?: string, message?: string): ReadinessVerdict => ({ ready: false, reason, message });
const listOf = (items: { name: string }[]): string => `[${items.map(({ name }) => name).join(' ')}]`;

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

interface Verdicts {
  phase: PodPhase;
  containers: ReadinessVerdict;
  policy: ReadinessVerdict;
}

export function conditionsOf(facts: PodFacts, { phase, containers, policy }: Verdicts): PodCondition[] {
  const { pod, sandbox } = facts;
  const incomplete = listOf(pod.spec.initContainers?.slice(facts.initialized) ?? []);
  const initialized = isInitialized(facts)
    ? { ready: true, reason: phase === 'Succeeded' ? 'PodCompleted' : undefined }
    : no('ContainersNotInitialized', `containers with incomplete status: ${incomplete}`);
  const ended = phase === 'Succeeded' ? no('PodCompleted') : phase === 'Failed' ? no('PodFailed') : YES;
  const firstNo = (...verdicts: ReadinessVerdict[]): ReadinessVerdict => verdicts.find(({ ready }) => !ready) ?? YES;
  const resized = facts.containers.filter(({ allocated }) => allocated);

  const verdicts: Record<string, ReadinessVerdict> = {
    PodReadyToStartContainers: { ready: sandbox?.state === 'ready' },
    Initialized: initialized,
    Ready: firstNo(ended, policy, initialized, gatesVerdict(pod)),
    ContainersReady: firstNo(ended, policy.withdrawn ? policy : containers),
    PodScheduled: YES,
  };
  if (resized.length > 0) {
    const message = `this node cannot resize a pod in place; containers that keep their resources: ${listOf(resized)}`;
    verdicts.PodResizePending = { ready: true, reason: 'Infeasible', message };
  }
  return Object.entries(verdicts).map(([type, { ready, reason, message }]) => ({
    type,
    status: ready ? 'True' : 'False',
    reason,
    message,
    observedGeneration: pod.metadata.generation,
  }));
}

/** A condition keeps its time while its status holds. Of two earlier accounts that agree, the later knows more. */
export function withTransitionTime(condition: PodCondition, earlier: PodStatus[], now: number): PodCondition {
  const times = earlier
    .flatMap(({ conditions = [] }) => conditions)
    .filter(({ type, status }) => type === condition.type && status === condition.status)
    .flatMap(({ lastTransitionTime }) => lastTransitionTime ?? []);
  return { ...condition, lastTransitionTime: times.sort().at(-1) ?? formatTimestamp(now) };
}
