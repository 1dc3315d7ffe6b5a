import { onAbort, Result, type ProbeKind, type ProbeResult } from '@podwright/contracts';
import { PROBE_KINDS } from '@podwright/pod-model';
import { startProbing, type BoundSubject } from '../scheduling/probing';
import { prepare, ticker } from './prepare';
import { anything, callable, fields, invalid } from './shape';
import type { Target, TargetOptions } from './target';
import { optionsShape } from './validate';

/** As in a Kubernetes container. At least one is needed. */
export interface MonitoredProbes {
  startupProbe?: Target;
  readinessProbe?: Target;
  livenessProbe?: Target;
}

export interface MonitorOptions extends TargetOptions {
  /** Sees each single result. `counted` is false for a failed warm-up attempt. If it throws, so does the stream. */
  onAttempt?: (attempt: { kind: ProbeKind; result: ProbeResult; counted: boolean }) => void;
}

export interface Health {
  /** The startup probe has passed, or there is none. */
  started: boolean;
  /** It has started, and its readiness probe passes or there is none. */
  ready: boolean;
  /** False while the startup or liveness probe is past its failure threshold: Kubernetes would restart it. */
  live: boolean;
}

/** How many changes wait for a slow reader. Older ones are dropped. */
export const BACKLOG = 32;

const checkOptions = /* @__PURE__ */ optionsShape({ onAttempt: callable });
const checkProbes = /* @__PURE__ */ fields({
  startupProbe: anything,
  readinessProbe: anything,
  livenessProbe: anything,
});

/**
 * Gives the initial health and then each change. Probing begins with the first read, and ends with a `break` or an
 * abort, which ends the stream without an error. A malformed probe or option throws at once.
 */
export function monitor(probes: MonitoredProbes, options: MonitorOptions = {}): AsyncIterableIterator<Health> {
  checkOptions(options, 'options');
  checkProbes(probes, 'probes');
  const bound: BoundSubject['probes'] = {};
  for (const kind of PROBE_KINDS) {
    const target = probes[`${kind}Probe`];
    if (target != null) bound[kind] = prepare(target, options, `${kind}Probe`);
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
  { signal, onAttempt }: MonitorOptions,
  end: AbortController,
): AsyncGenerator<Health, void> {
  const results: Partial<Record<ProbeKind, Result>> = {};
  const backlog: Health[] = [];
  let failure: { error: unknown } | undefined;
  let wake: (() => void) | undefined;

  const probing = startProbing(ticker, {
    probes,
    ageMs: 0,
    mayRecover: true,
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
      if (cause && backlog.push(healthOf(results)) > BACKLOG) backlog.shift();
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
