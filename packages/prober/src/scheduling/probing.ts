import { Result } from '@podwright/contracts';
import type { Cancel, ProbeKind, ProbeResult, ProbeSettings } from '@podwright/contracts';
import type { ProbeSubject, Probing, ResultChange } from '@podwright/contracts';
import { PROBE_KINDS } from '@podwright/pod-model';
import { hasPassed, type Check, type ProberDeps } from './attempt';
import { startLoop, type Schedule } from './loop';

export interface BoundProbe {
  settings: ProbeSettings;
  check: Check;
  warmGapMs: number;
}

export interface BoundSubject extends Pick<ProbeSubject, 'ageMs' | 'restored' | 'onAttempt'> {
  probes: Partial<Record<ProbeKind, BoundProbe>>;
  /** Go on after a startup or liveness Failure, for a target that nobody will replace. */
  mayRecover?: boolean;
  /** On unless false. */
  warmUp?: boolean;
  /** Gets each probe's initial result from within `startProbing`, and after that each change. */
  onChange(change: Omit<ResultChange, 'instanceId'>): void;
}

const INITIAL: Record<ProbeKind, Result> = {
  startup: Result.Unknown,
  liveness: Result.Success,
  readiness: Result.Failure,
};

/** Runs one instance's probes: thresholds, and startup gating. */
export function startProbing(deps: ProberDeps, subject: BoundSubject): Probing {
  const { clock } = deps.ticker;
  const { probes, restored = {} } = subject;
  const startedAt = clock.monotonic() - Math.max(0, subject.ageMs);
  const results = { ...INITIAL };
  const loops: Partial<Record<ProbeKind, Cancel>> = {};
  const stopped = new Set<ProbeKind>();

  function stop(...kinds: ProbeKind[]): void {
    for (const kind of kinds) {
      stopped.add(kind);
      loops[kind]?.();
    }
  }

  function isFinal(kind: ProbeKind, result: Result): boolean {
    if (result === Result.Failure) return kind !== 'readiness' && !subject.mayRecover;
    return kind === 'startup' && result === Result.Success;
  }

  function schedule(kind: ProbeKind, { settings, warmGapMs }: BoundProbe, justStarted: boolean): Schedule {
    const { periodMs } = settings;
    const now = clock.monotonic();
    const origin = startedAt + settings.initialDelayMs;
    if (results[kind] === Result.Success) {
      // Nobody waits for this one. It keeps to the instance's own phase, so that adopted pods do not all fall due at once.
      const periods = Math.max(1, Math.ceil((now - origin) / periodMs));
      return { firstAt: origin + periods * periodMs, periodMs, warmUntil: -Infinity, warmGapMs };
    }
    const firstAt = Math.max(origin, now);
    const warmUntil = subject.warmUp === false ? -Infinity : (justStarted ? firstAt : origin) + periodMs;
    return { firstAt, periodMs, warmUntil, warmGapMs };
  }

  function begin(kind: ProbeKind, justStarted: boolean): void {
    const probe = probes[kind];
    if (!probe || stopped.has(kind) || isFinal(kind, results[kind])) return;
    const { settings } = probe;
    const applyThresholds = createThresholds(settings);
    loops[kind] = startLoop(deps, probe.check, schedule(kind, probe, justStarted), (last, counted) => {
      subject.onAttempt?.({ kind, settings, result: last, counted });
      const verdict = counted && !stopped.has(kind) ? applyThresholds(last) : undefined;
      if (!verdict || verdict.result === results[kind]) return;
      results[kind] = verdict.result;
      if (isFinal(kind, verdict.result)) stop(kind);
      if (kind === 'startup' && verdict.result === Result.Success) startOthers(true);
      subject.onChange({ kind, result: verdict.result, cause: { last, count: verdict.count } });
    });
  }

  function startOthers(justStarted: boolean): void {
    begin('liveness', justStarted);
    begin('readiness', justStarted);
  }

  for (const kind of PROBE_KINDS) {
    results[kind] = restored[kind] ?? INITIAL[kind];
    if (probes[kind]) subject.onChange({ kind, result: results[kind] });
  }
  if (probes.startup && results.startup !== Result.Success) begin('startup', false);
  else startOthers(restored.readiness === undefined);

  return { drain: () => stop('startup', 'liveness'), stop: () => stop(...PROBE_KINDS) };
}

/** Counts like results in a row, and gives a verdict while the run is as long as its threshold. */
export function createThresholds({
  successThreshold,
  failureThreshold,
  countErrors,
}: ProbeSettings): (attempt: ProbeResult) => { result: Result; count: number } | undefined {
  let result: Result = Result.Unknown;
  let count = 0;
  return (attempt) => {
    if (attempt.status === 'error' && (!countErrors || attempt.reason === 'no-resources')) return undefined;
    const latest = hasPassed(attempt) ? Result.Success : Result.Failure;
    count = latest === result ? count + 1 : 1;
    result = latest;
    return count >= (result === Result.Success ? successThreshold : failureThreshold) ? { result, count } : undefined;
  };
}
