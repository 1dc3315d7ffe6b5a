import type {
  Container,
  Pod,
  ProbeAttempt,
  ProbeKind,
  ProbeSettings,
  ResultChange,
  StopCause,
} from '@podwright/contracts';
import { describeAction } from '@podwright/pod-model';
import type { WorkerDeps } from '../options';

const TITLES: Record<ProbeKind, string> = { startup: 'Startup', liveness: 'Liveness', readiness: 'Readiness' };
const LONGEST_OUTPUT = 512;

/** Tells observers of every attempt, and users of those that went badly. With no `container` it is the pod's. */
export function reportAttempt(deps: WorkerDeps, pod: Pod, container: string | undefined, attempt: ProbeAttempt): void {
  deps.observe({ type: 'probe', pod: pod.metadata, container, ...attempt });
  const { status, output } = attempt.result;
  if (!attempt.counted || status === 'success') return;
  const what = { warning: 'warning', failure: 'failed', error: 'errored and resulted in unknown state' }[status];
  const probe = container === undefined ? `Pod ${attempt.kind}` : TITLES[attempt.kind];
  const reason = status === 'warning' ? 'ProbeWarning' : 'Unhealthy';
  deps.recordEvent(pod, { type: 'Warning', reason, container, message: `${probe} probe ${what}: ${output}` });
}

export function causeOfKill(container: Container, { action }: ProbeSettings, { kind, cause }: ResultChange): StopCause {
  const times = cause && cause.count > 1 ? ` ${cause.count} times in a row` : '';
  const output = cause?.last.output.trim().slice(0, LONGEST_OUTPUT);
  return {
    kind: kind === 'startup' ? 'startup-probe' : 'liveness-probe',
    message: `Killed: its ${kind} probe ${describeAction(action)} failed${times}${output ? `: ${output}` : ''}`,
    graceSeconds: container[`${kind}Probe`]?.terminationGracePeriodSeconds,
  };
}
