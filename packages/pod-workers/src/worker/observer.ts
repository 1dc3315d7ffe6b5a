import { messageOf, retryDelay, sleep } from '@podwright/contracts';
import type { Surroundings } from '../options';
import type { WorkerState } from '../plan/situation';
import { isNewExit, type Observed } from '../record/absorb';
import { withLastWords } from './exit-message';

const LONGEST_RETRY_MS = 2000;

/**
 * The one reader of a pod's part of the runtime. The function that it returns resolves once a look that began after
 * the call has been handed to `onSight`, or the signal has aborted. Calls that overlap share a look.
 */
export function createObserver(
  around: Surroundings,
  state: WorkerState,
  signal: AbortSignal,
  onSight: (observed: Observed) => void,
): () => Promise<void> {
  let last = Promise.resolve();
  let next: Promise<void> | undefined;

  async function read(): Promise<Observed> {
    const [found] = await around.runtime.list({ uid: state.pod.metadata.uid, signal });
    const instances = (found?.instances ?? []).map(async (instance) =>
      isNewExit(state.record, instance) ? withLastWords(around, state.pod, instance, signal) : instance,
    );
    return { sandboxes: found?.sandboxes ?? [], instances: await Promise.all(instances) };
  }

  async function look(): Promise<void> {
    next = undefined;
    for (let failures = 1; !signal.aborted; failures++) {
      try {
        const observed = await read();
        if (!signal.aborted) onSight(observed);
        return;
      } catch (error) {
        around.log.debug('the runtime did not list a pod', { uid: state.pod.metadata.uid, error: messageOf(error) });
        await sleep(around.clock, retryDelay(failures, LONGEST_RETRY_MS), signal).catch(() => {});
      }
    }
  }

  return () => (last = next ??= last.then(look));
}

/** Equal for two sights of a pod unless a worker would act differently on them. */
export function fingerprint({ sandboxes, instances }: Observed): string {
  return [...sandboxes, ...instances]
    .map(({ id, state }) => `${id} ${state}`)
    .sort()
    .join();
}
