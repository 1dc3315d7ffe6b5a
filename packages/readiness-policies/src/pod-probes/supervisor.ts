import { isDeepStrictEqual } from 'node:util';
import {
  Result,
  type PluginHost,
  type PodState,
  type PodView,
  type ProbeKind,
  type Probing,
  type ResultChange,
} from '@podwright/contracts';
import { hasEnded, isConditionTrue, PROBE_KINDS, probeSettings } from '@podwright/pod-model';
import type { PodProbes } from '../annotations/parse-policy';
import { describeProbe, mayBegin, type Round } from './round';

const OUTPUT_LENGTH = 300;

export const roundsOf = (host: PluginHost): PodState<Round | undefined> => host.state as PodState<Round | undefined>;

export interface ProbeSupervisor {
  /** Brings the pod's probing in line with this version of it. */
  update(view: PodView, probes: PodProbes | undefined): void;
  forget(uid: string): void;
  stop(): void;
}

/** Runs pod-level probes, keeps their results in the checkpoint, and restarts the containers when one says so. */
export function createProbeSupervisor(host: PluginHost): ProbeSupervisor {
  const rounds = roundsOf(host);
  const active = new Map<string, { probes: PodProbes; sandboxId: string; probing: Probing }>();
  /** The ended rounds whose restart this agent has asked for. */
  const requested = new Map<string, Round['ended']>();

  function stopProbing(uid: string): void {
    active.get(uid)?.probing.stop();
    active.delete(uid);
  }

  function update(view: PodView, probes: PodProbes | undefined): void {
    const { pod, sandbox, stage } = view;
    const { uid } = pod.metadata;
    const round = rounds.get(uid);
    if (!probes && round) void rounds.set(uid, undefined);
    if (!probes || sandbox?.state !== 'ready' || stage === 'finished' || hasEnded(pod.status)) return stopProbing(uid);

    const running = active.get(uid);
    if (running?.sandboxId !== sandbox.id || !isDeepStrictEqual(running.probes, probes)) {
      stopProbing(uid);
      const current = round?.sandboxId === sandbox.id && !round.ended ? round : undefined;
      if (round?.ended && requested.get(uid) !== round.ended) restart(uid, round.ended);
      if (!current && (stage !== 'active' || !mayBegin(view, round?.ended?.doomed))) return;
      const keepsReady = round === current && isConditionTrue(pod.status, 'Ready');
      begin(uid, probes, current ?? { sandboxId: sandbox.id, beganAt: host.clock.now(), passed: {} }, keepsReady);
    }
    if (stage === 'terminating') active.get(uid)?.probing.drain();
  }

  function begin(uid: string, probes: PodProbes, earlier: Round, keepsReady: boolean): void {
    const round: Round = { ...earlier, passed: {} };
    const restored: Partial<Record<ProbeKind, Result>> = {};
    for (const kind of ['startup', 'readiness'] as const) {
      if (probes[kind]) round.passed[kind] = earlier.passed[kind] ?? keepsReady;
      if (round.passed[kind]) restored[kind] = Result.Success;
    }
    if (!isDeepStrictEqual(round, rounds.get(uid))) void rounds.set(uid, round);
    const settings = PROBE_KINDS.flatMap((kind) =>
      probes[kind] ? [[kind, probeSettings(probes[kind])] as const] : [],
    );
    const probing: Probing = host.scheduleProbes(uid, {
      probes: Object.fromEntries(settings),
      ageMs: Math.max(0, host.clock.now() - round.beganAt),
      restored,
      onChange: (change) => {
        if (active.get(uid)?.probing === probing) onResult(uid, probes, change);
      },
    });
    active.set(uid, { probes, sandboxId: round.sandboxId, probing });
  }

  function onResult(uid: string, probes: PodProbes, { kind, result, cause }: ResultChange): void {
    const [round, probe] = [rounds.get(uid), probes[kind]];
    // An initial result is only what the round already says.
    if (!cause || !round || !probe) return;
    const times = cause.count === 1 ? '' : ` ${cause.count} times in a row`;
    const failure =
      result === Result.Success ? undefined : `failed${times}: ${cause.last.output.slice(0, OUTPUT_LENGTH)}`;

    if (failure && kind !== 'readiness') {
      stopProbing(uid);
      const doomed = runningIn(uid).flatMap(({ containerID }) => containerID ?? []);
      const message = `${describeProbe(kind, probe)} ${failure}`;
      const ended = { doomed, message, graceSeconds: probe.terminationGracePeriodSeconds };
      requested.set(uid, ended);
      // Stored first, so that an agent that dies in between still carries the restart out.
      void rounds.set(uid, { ...round, ended }).then(() => restart(uid, ended));
    } else if (kind !== 'liveness') {
      void rounds.set(uid, { ...round, passed: { ...round.passed, [kind]: !failure }, failure });
    }
    host.refreshStatus(uid);
  }

  function restart(uid: string, ended: NonNullable<Round['ended']>): void {
    if (host.signal.aborted || !host.pods.get(uid)) return;
    requested.set(uid, ended);
    const { doomed, ...request } = ended;
    const containers = runningIn(uid).flatMap(({ name, containerID = '' }) =>
      doomed.includes(containerID) ? name : [],
    );
    if (containers.length > 0) host.restartContainers(uid, { ...request, containers });
  }

  const runningIn = (uid: string): { name: string; containerID?: string }[] =>
    host.pods.get(uid)?.pod.status.containerStatuses?.filter(({ state }) => state.running) ?? [];

  return {
    update,
    forget(uid) {
      stopProbing(uid);
      requested.delete(uid);
    },
    stop: () => [...active.keys()].forEach(stopProbing),
  };
}
