import type {
  PodView,
  Probe,
  ProbeKind,
  ReadinessContext,
  ReadinessVerdict,
  RestartRequest,
} from '@podwright/contracts';
import { containersOf, describeAction, probeSettings, shouldRestart } from '@podwright/pod-model';
import type { PodProbes } from '../annotations/parse-policy';

/**
 * What a pod-level probe has in place of a container instance: one life of the regular containers, taken together.
 * It is kept in the checkpoint.
 */
export interface Round {
  sandboxId: string;
  /** In milliseconds since the epoch. */
  beganAt: number;
  /** Absent for a probe that the pod did not have when this was written. */
  passed: { startup?: boolean; readiness?: boolean };
  /** How the readiness probe last failed. */
  failure?: string;
  /** Set when a probe has ended the round. `doomed`, whose name is stored, has the IDs of the containers to restart. */
  ended?: Omit<RestartRequest, 'containers'> & { doomed: string[] };
}

export const describeProbe = (kind: ProbeKind, probe: Probe): string =>
  `the pod's ${kind} probe ${describeAction(probeSettings(probe).action)}`;

/** Whether each regular container has been started in this sandbox, and again if a probe stopped it. */
export function mayBegin({ pod, sandbox }: PodView, doomed: readonly string[] = []): boolean {
  const statuses = new Map(pod.status.containerStatuses?.map((status) => [status.name, status]));
  // Statuses tell the time in whole seconds.
  const since = Math.floor((sandbox?.createdAt ?? Infinity) / 1000) * 1000;
  return containersOf(pod).every((each) => {
    if (each.role !== 'regular') return true;
    const { state = {}, lastState = {}, containerID = '' } = statuses.get(each.container.name) ?? {};
    const cause = doomed.includes(containerID) ? ({ kind: 'requested' } as const) : undefined;
    if (state.terminated && !shouldRestart(pod, each, state.terminated.exitCode, cause)) return true;
    if (cause) return false;
    const last = state.terminated ?? lastState.terminated;
    return state.running !== undefined || Date.parse(last?.startedAt ?? '') >= since;
  });
}

interface ProbeState {
  round?: Round;
  /** Whether the pod was Ready when it was last published, by this agent or by the one before it. */
  wasReady: boolean;
}

/**
 * What the pod's startup and readiness probes say, or nothing if they leave it to the containers. A probe that is new
 * to a running pod changes nothing until it has a result.
 */
export function byProbes(
  probes: PodProbes,
  { round, wasReady }: ProbeState,
  { sandboxId, containers }: ReadinessContext,
): ReadinessVerdict | undefined {
  const current = round && !round.ended && round.sandboxId === sandboxId ? round : undefined;
  const running = containers.some(({ sidecar, instanceId }) => !sidecar && instanceId !== undefined);
  const keepsReady = wasReady && running && round === current;

  if (probes.startup && !(current?.passed.startup ?? keepsReady)) {
    const message = `${describeProbe('startup', probes.startup)} has not passed yet`;
    return { ready: false, reason: 'PodNotStarted', message };
  }
  if (!probes.readiness) return undefined;
  if (current?.passed.readiness ?? keepsReady) return { ready: true };
  const message = `${describeProbe('readiness', probes.readiness)} ${current?.failure ?? 'has not passed yet'}`;
  return { ready: false, reason: 'PodProbeNotReady', message };
}
