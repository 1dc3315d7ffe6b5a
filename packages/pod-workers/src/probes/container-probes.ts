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
import type { WorkerDeps } from '../options';
import type { Fact } from '../state/apply';
import { currentInstance, type InstanceRecord } from '../state/record';
import type { WorkerState } from '../state/state';
import { causeOfKill, reportAttempt } from './probe-reports';
import { probeTarget } from './probe-target';

/** An exit can fail a probe up to this long before the agent sees the exit. */
const EXIT_LAG_MS = 1000;

export interface ContainerProbes {
  /** Has exactly the running instances probed, and returns the results that the state does not have yet. */
  sync(): Fact[];
  stop(): void;
}

interface Probed {
  probing: Probing;
  probes: ProbeSubject['probes'];
  revision: number;
  drained?: boolean;
  /** Its startup or liveness probe has failed, and its stop was requested. */
  failed?: boolean;
  /** Failures during the drain, which are reported only if the instance outlives them. */
  delayedReports: Set<Cancel>;
}

const probedAs = (instance: InstanceRecord, started: boolean, ready: boolean): Fact[] =>
  instance.started === started && instance.ready === ready ? [] : [{ kind: 'probed', id: instance.id, started, ready }];

export function createContainerProbes(
  deps: WorkerDeps,
  state: () => WorkerState,
  age: () => number,
  onResult: () => void,
): ContainerProbes {
  const { prober, results, policies, resultListeners, clock } = deps;
  const probed = new Map<string, Probed>();

  function settingsOf(container: Container): ProbeSubject['probes'] {
    const entries = PROBE_KINDS.flatMap((kind) => {
      const probe = container[`${kind}Probe`];
      const settings = probe && probeSettings(probe, container.env);
      return settings
        ? [[kind, policies.tuneProbe?.(settings, { pod: state().pod, container, kind }) ?? settings]]
        : [];
    });
    return Object.fromEntries(entries) as ProbeSubject['probes'];
  }

  function report({ drained, delayedReports }: Probed, name: string, attempt: ProbeAttempt): void {
    if (!drained || attempt.result.status === 'success') return reportAttempt(deps, state().pod, name, attempt);
    const cancel = clock.after(EXIT_LAG_MS, () => {
      delayedReports.delete(cancel);
      reportAttempt(deps, state().pod, name, attempt);
    });
    delayedReports.add(cancel);
  }

  function begin(container: Container, current: InstanceRecord): Probed {
    const probes = settingsOf(container);
    const probing = prober.start({
      instanceId: current.id,
      probes,
      target: probeTarget(deps, state().record.sandbox, container.ports, current.id),
      ageMs: age() - (current.startedAtAge ?? current.seenAtAge),
      restored: {
        ...(current.started && { startup: Result.Success }),
        ...(current.ready !== undefined && { readiness: current.ready ? Result.Success : Result.Failure }),
      },
      onAttempt: (attempt) => report(entry, container.name, attempt),
    });
    const entry: Probed = { probing, probes, revision: state().revision, delayedReports: new Set() };
    probed.set(current.id, entry);
    resultListeners.set(current.id, onResult);
    return entry;
  }

  function end(id: string): void {
    probed.get(id)?.probing.stop();
    probed.get(id)?.delayedReports.forEach((cancel) => cancel());
    probed.delete(id);
    resultListeners.delete(id);
  }

  function isOutdated(entry: Probed, container: Container, current: InstanceRecord): boolean {
    // A failure is final, so an instance that was spared is probed anew.
    if (entry.failed) return !state().stopRequests.has(current.id) && !current.stop;
    const isRevised = entry.revision !== state().revision;
    entry.revision = state().revision;
    return isRevised && !isDeepStrictEqual(entry.probes, settingsOf(container));
  }

  function follow(container: Container, current: InstanceRecord): Fact[] {
    const known = probed.get(current.id);
    if (known && isOutdated(known, container, current)) end(current.id);
    const entry = probed.get(current.id) ?? begin(container, current);
    if ((state().record.termination || current.stop) && !entry.drained) {
      entry.drained = true;
      entry.probing.drain();
    }

    const passes = (kind: 'startup' | 'readiness'): boolean =>
      !entry.probes[kind] || results.get(current.id, kind)?.result === Result.Success;
    const facts = probedAs(current, passes('startup'), passes('startup') && passes('readiness'));
    for (const kind of ['startup', 'liveness'] as const) {
      const [change, settings] = [results.get(current.id, kind), entry.probes[kind]];
      if (change?.result !== Result.Failure || !settings || entry.failed) continue;
      entry.failed = true;
      facts.push({ kind: 'stop-requested', id: current.id, cause: causeOfKill(container, settings, change) });
    }
    return facts;
  }

  return {
    sync() {
      const running = new Set<string>();
      const facts = containersOf(state().pod).flatMap(({ container, role }) => {
        const current = currentInstance(state().record, container.name);
        if (current?.state !== 'running') return [];
        running.add(current.id);
        if (container.lifecycle?.postStart && !current.hooked) return [];
        const hasProbes = PROBE_KINDS.some((kind) => container[`${kind}Probe`]);
        const isProbed = hasProbes && (role === 'regular' || role === 'sidecar');
        return isProbed ? follow(container, current) : probedAs(current, true, true);
      });
      for (const id of probed.keys()) if (!running.has(id)) end(id);
      return facts;
    },
    stop() {
      for (const id of probed.keys()) end(id);
    },
  };
}
