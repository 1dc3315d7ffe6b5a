import { isDeepStrictEqual } from 'node:util';
import {
  Result,
  type Cancel,
  type Container,
  type ProbeAttempt,
  type Probing,
  type ProbeSubject,
} from '@podwright/contracts';
import { containersOf, PROBE_KINDS, probeSettings } from '@podwright/pod-model';
import type { Surroundings } from '../options';
import type { WorkerState } from '../plan/situation';
import { runOf, type Run } from '../record/record';
import { causeOfKill, reportAttempt } from './probe-reports';
import { probeTarget } from './probe-target';

/** How long after it has cut an attempt off an exit may come to be seen. */
const EXIT_LAG_MS = 1000;

export interface ContainerProbes {
  /** Has exactly the running instances probed, and copies their results into the state. */
  sync(): void;
  stop(): void;
}

interface Probed {
  probing: Probing;
  probes: ProbeSubject['probes'];
  revision: number;
  drained?: boolean;
  /** Its failure has been handed over as a verdict. */
  judged?: boolean;
  /** Failures during the drain, which are told of only if the instance outlives them. */
  heldBack: Set<Cancel>;
}

export function createContainerProbes(
  around: Surroundings,
  state: WorkerState,
  age: () => number,
  onResult: () => void,
): ContainerProbes {
  const { prober, results, policies, resultListeners, clock } = around;
  const probed = new Map<string, Probed>();

  function settingsOf(container: Container): ProbeSubject['probes'] {
    const entries = PROBE_KINDS.flatMap((kind) => {
      const probe = container[`${kind}Probe`];
      const settings = probe && probeSettings(probe, container.env);
      return settings ? [[kind, policies.tuneProbe?.(settings, { pod: state.pod, container, kind }) ?? settings]] : [];
    });
    return Object.fromEntries(entries) as ProbeSubject['probes'];
  }

  function report({ drained, heldBack }: Probed, name: string, attempt: ProbeAttempt): void {
    if (!drained || attempt.result.status === 'success') return reportAttempt(around, state.pod, name, attempt);
    const cancel = clock.after(EXIT_LAG_MS, () => {
      heldBack.delete(cancel);
      reportAttempt(around, state.pod, name, attempt);
    });
    heldBack.add(cancel);
  }

  function begin(container: Container, run: Run): Probed {
    const probes = settingsOf(container);
    const probing = prober.start({
      instanceId: run.id,
      probes,
      target: probeTarget(around, state.record.sandbox, container.ports, run.id),
      ageMs: age() - (run.startedAtAge ?? run.seenAtAge),
      restored: {
        ...(run.started && { startup: Result.Success }),
        ...(run.ready !== undefined && { readiness: run.ready ? Result.Success : Result.Failure }),
      },
      onAttempt: (attempt) => report(entry, container.name, attempt),
    });
    const entry: Probed = { probing, probes, revision: state.revision, heldBack: new Set() };
    probed.set(run.id, entry);
    resultListeners.set(run.id, onResult);
    return entry;
  }

  function end(id: string): void {
    probed.get(id)?.probing.stop();
    probed.get(id)?.heldBack.forEach((cancel) => cancel());
    probed.delete(id);
    resultListeners.delete(id);
  }

  function isOutdated(entry: Probed, container: Container, run: Run): boolean {
    // A failure is final, so an instance whose verdict was set aside needs a new beginning.
    if (entry.judged) return !state.verdicts.has(run.id) && !run.stop;
    const isRevised = entry.revision !== state.revision;
    entry.revision = state.revision;
    return isRevised && !isDeepStrictEqual(entry.probes, settingsOf(container));
  }

  function follow(container: Container, run: Run): void {
    const known = probed.get(run.id);
    if (known && isOutdated(known, container, run)) end(run.id);
    const entry = probed.get(run.id) ?? begin(container, run);
    if ((state.record.termination || run.stop) && !entry.drained) {
      entry.drained = true;
      entry.probing.drain();
    }

    const passes = (kind: 'startup' | 'readiness'): boolean =>
      !entry.probes[kind] || results.get(run.id, kind)?.result === Result.Success;
    run.started = passes('startup');
    run.ready = run.started && passes('readiness');
    for (const kind of ['startup', 'liveness'] as const) {
      const [change, settings] = [results.get(run.id, kind), entry.probes[kind]];
      if (change?.result !== Result.Failure || !settings || entry.judged) continue;
      entry.judged = true;
      state.verdicts.set(run.id, causeOfKill(container, settings, change));
    }
  }

  return {
    sync() {
      const running = new Set<string>();
      for (const { container, role } of containersOf(state.pod)) {
        const run = runOf(state.record, container.name);
        if (run?.state !== 'running') continue;
        running.add(run.id);
        if (container.lifecycle?.postStart && !run.hooked) continue;
        const hasProbes = PROBE_KINDS.some((kind) => container[`${kind}Probe`]);
        if (hasProbes && (role === 'regular' || role === 'sidecar')) follow(container, run);
        else run.started = run.ready = true;
      }
      for (const id of probed.keys()) if (!running.has(id)) end(id);
      for (const id of state.verdicts.keys()) if (!running.has(id)) state.verdicts.delete(id);
    },
    stop() {
      for (const id of probed.keys()) end(id);
    },
  };
}
