import { contain, messageOf, type PodProbeRequest, type Probing, type ResultChange } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import type { WorkerDeps } from '../options';
import type { WorkerState } from '../state/state';
import { reportAttempt } from './probe-reports';
import { probeTarget } from './probe-target';

/** The probes that plugins have scheduled for a whole pod. `drain` and `stop` reach them all. */
export interface PodProbes extends Probing {
  schedule(request: PodProbeRequest): Probing;
}

export function createPodProbes(deps: WorkerDeps, state: () => WorkerState): PodProbes {
  const scheduled = new Set<Probing>();
  const onError = (error: unknown): void =>
    deps.log.error("a listener to a pod's probes failed", { error: messageOf(error) });
  let serial = 0;

  function schedule(request: PodProbeRequest): Probing {
    const { probes, ageMs, restored } = request;
    const instanceId = `pod/${state().pod.metadata.uid}/${++serial}`;
    const pass = (change: ResultChange): void => {
      if (scheduled.has(handle)) contain(() => request.onChange(change), onError);
    };
    deps.resultListeners.set(instanceId, (change) => queueMicrotask(() => pass(change)));
    const ports = containersOf(state().pod).flatMap(({ container }) => container.ports ?? []);
    const probing = deps.prober.start({
      probes,
      ageMs,
      restored,
      instanceId,
      target: probeTarget(deps, state().record.sandbox, ports),
      onAttempt: (attempt) => reportAttempt(deps, state().pod, undefined, attempt),
    });
    if (state().record.termination) probing.drain();
    const handle: Probing = {
      drain: () => probing.drain(),
      stop() {
        scheduled.delete(handle);
        deps.resultListeners.delete(instanceId);
        probing.stop();
      },
    };
    scheduled.add(handle);
    return handle;
  }

  return {
    schedule,
    drain: () => scheduled.forEach((probing) => probing.drain()),
    stop: () => scheduled.forEach((probing) => probing.stop()),
  };
}
