import { onAbort, Result, type ProbeKind, type ProbeResult } from '@podwright/contracts';
import { PROBE_KINDS } from '@podwright/pod-model';
import { startProbing, type BoundSubject } from '../scheduling/probing';
import { deps, prepare } from './prepare';
import { anything, callable, fields, flag, invalid } from './shape';
import type { AnyTarget, Target, TargetOptions } from './target';
import { optionsShape } from './validate';

/** As in a Kubernetes container. At least one is needed. */
export interface MonitoredProbes<T = Target> {
  startupProbe?: T;
  readinessProbe?: T;
  livenessProbe?: T;
}

export interface MonitorOptions extends TargetOptions {
  /** Sees each single result. `counted` is false for a failed warm-up attempt. If it throws, so does the stream. */
  onAttempt?: (attempt: { kind: ProbeKind; result: ProbeResult; counted: boolean }) => void;
  /** Gives each change its `cause`. */
  cause?: boolean;
  /** With false, attempts are a period apart from the first, and every failure counts. */
  warmUp?: boolean;
}

export interface Health {
  /** The startup probe has passed, or there is none. */
  started: boolean;
  /** It has started, and its readiness probe passes or there is none. */
  ready: boolean;
  /** False while the startup or liveness probe is past its failure threshold: Kubernetes would restart it. */
  live: boolean;
  /** With the option `cause`: the probe and the attempt that made this change. The initial health has none. */
  cause?: { kind: ProbeKind; result: ProbeResult };
}

/** How many changes wait for a slow reader. Older ones are dropped. */
export const BACKLOG = 32;

const checkOptions = /* @__PURE__ */ optionsShape({ onAttempt: callable, cause: flag, warmUp: flag });
const checkProbes = /* @__PURE__ */ fields({
  startupProbe: anything,
  readinessProbe: anything,
  livenessProbe: anything,
});

/**
 * Gives the initial health and then each change. Probing begins with the first read, and ends with a `break` or an
 * abort, which ends the stream without an error. A malformed probe or option throws at once.
 */
export function monitor(
  probes: MonitoredProbes<AnyTarget>,
  options: MonitorOptions = {},
): AsyncIterableIterator<Health> {
  checkOptions(options, 'options');
  checkProbes(probes, 'probes');
  const bound: BoundSubject['probes'] = {};
  for (const kind of PROBE_KINDS) {
    const target = probes[`${kind}Probe`];
    if (target != null) bound[kind] = prepare(target, options, { path: `${kind}Probe` });
  }
  if (Object.keys(bound).length === 0) throw invalid('probes', 'needs a startupProbe, readinessProbe or livenessProbe');

  const left = new AbortController();
  const changes = stream(bound, options, left);
  return {
    [Symbol.asyncIterator]() {
      return this;
    },
    next: () => changes.next(),
    // A generator would hold this back until a pending `next` had its change, which may never come.
    return() {
      left.abort();
      return changes.return();
    },
  };
}

async function* stream(
  probes: BoundSubject['probes'],
  { signal, onAttempt, warmUp, cause: givesCause }: MonitorOptions,
  end: AbortController,
): AsyncGenerator<Health, void> {
  const results: Partial<Record<ProbeKind, Result>> = {};
  const backlog: Health[] = [];
  let failure: { error: unknown } | undefined;
  let wake: (() => void) | undefined;

  const probing = startProbing(deps, {
    probes,
    ageMs: 0,
    mayRecover: true,
    warmUp,
    onAttempt({ kind, result, counted }) {
      try {
        onAttempt?.({ kind, result, counted });
      } catch (error) {
        failure = { error };
        end.abort();
      }
    },
    onChange({ kind, result, cause }) {
      results[kind] = result;
      if (!cause) return;
      backlog.push({ ...healthOf(results), ...(givesCause && { cause: { kind, result: cause.last } }) });
      if (backlog.length > BACKLOG) backlog.shift();
      wake?.();
    },
  });
  backlog.push(healthOf(results));
  // Probing stops at the abort itself, and not when the reader comes back.
  onAbort(end.signal, () => {
    probing.stop();
    wake?.();
  });
  const unlisten = onAbort(signal, () => end.abort());

  try {
    let last: Health | undefined;
    while (!end.signal.aborted) {
      const next = backlog.shift();
      if (!next) await new Promise<void>((resolve) => (wake = resolve));
      else if (!last || !isSame(last, next)) yield { ...(last = next) };
    }
    if (failure) throw failure.error;
  } finally {
    unlisten();
    end.abort();
  }
}

function healthOf({ startup, readiness, liveness }: Partial<Record<ProbeKind, Result>>): Health {
  const started = (startup ?? Result.Success) === Result.Success;
  return {
    started,
    ready: started && readiness !== Result.Failure,
    live: startup !== Result.Failure && liveness !== Result.Failure,
  };
}

const isSame = (a: Health, b: Health): boolean => a.started === b.started && a.ready === b.ready && a.live === b.live;
