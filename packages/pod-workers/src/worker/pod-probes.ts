import { contain, messageOf, type PodProbeRequest, type Probing, type ResultChange } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import type { Surroundings } from '../options';
import type { WorkerState } from '../plan/situation';
import { reportAttempt } from './probe-reports';
import { probeTarget } from './probe-target';

/** The probes that plugins have scheduled for a whole pod. `drain` and `stop` reach them all. */
export interface PodProbes extends Probing {
  schedule(request: PodProbeRequest): Probing;
}

export function createPodProbes(around: Surroundings, state: WorkerState): PodProbes {
  const scheduled = new Set<Probing>();
  const onError = (error: unknown): void =>
    around.log.error("a listener to a pod's probes failed", { error: messageOf(error) });
  let serial = 0;

  function schedule(request: PodProbeRequest): Probing {
    const { probes, ageMs, restored } = request;
    const instanceId = `pod/${state.pod.metadata.uid}/${++serial}`;
    const pass = (change: ResultChange): void => {
      if (scheduled.has(handle)) contain(() => request.onChange(change), onError);
    };
    around.resultListeners.set(instanceId, (change) => queueMicrotask(() => pass(change)));
    const ports = containersOf(state.pod).flatMap(({ container }) => container.ports ?? []);
    const probing = around.prober.start({
      probes,
      ageMs,
      restored,
      instanceId,
      target: probeTarget(around, state.record.sandbox, ports),
      onAttempt: (attempt) => reportAttempt(around, state.pod, undefined, attempt),
    });
    if (state.record.termination) probing.drain();
    const handle: Probing = {
      drain: () => probing.drain(),
      stop() {
        scheduled.delete(handle);
        around.resultListeners.delete(instanceId);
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
