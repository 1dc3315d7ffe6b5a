import { coalesce, messageOf, retryDelay, sleep, withDeadline, type Instance, type Pod } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import type { WorkerDeps } from '../options';
import { isNewExit } from '../state/absorb';
import type { Observed, WorkerState } from '../state/state';

const LONGEST_RETRY_MS = 2000;
const POD_BYTES = 12_288;
const LOG_LINES = 80;
const LOG_BYTES = 2048;
const DEADLINE_MS = 2000;

/**
 * The one reader of a pod's part of the runtime. The function that it returns resolves once a list that began after
 * the call has been handed to `onObserved`, or the signal has aborted. Calls that overlap share a list.
 */
export function createObserver(
  deps: WorkerDeps,
  state: () => WorkerState,
  signal: AbortSignal,
  onObserved: (observed: Observed) => void,
): () => Promise<void> {
  async function read(): Promise<Observed> {
    const [found] = await deps.runtime.list({ uid: state().pod.metadata.uid, signal });
    const instances = (found?.instances ?? []).map(async (instance) =>
      isNewExit(state().record, instance) ? withTerminationMessage(deps, state().pod, instance, signal) : instance,
    );
    return { sandboxes: found?.sandboxes ?? [], instances: await Promise.all(instances) };
  }

  async function relist(): Promise<void> {
    for (let failures = 1; !signal.aborted; failures++) {
      try {
        const observed = await read();
        if (!signal.aborted) onObserved(observed);
        return;
      } catch (error) {
        deps.log.debug('the runtime did not list a pod', { uid: state().pod.metadata.uid, error: messageOf(error) });
        await sleep(deps.clock, retryDelay(failures, LONGEST_RETRY_MS), signal).catch(() => {});
      }
    }
  }

  return coalesce(relist);
}

/** Equal for two lists of a pod unless a worker would act differently on them. */
export function fingerprint({ sandboxes, instances }: Observed): string {
  return [...sandboxes, ...instances]
    .map(({ id, state }) => `${id} ${state}`)
    .sort()
    .join();
}

/** The instance with its termination message in its exit. If that cannot be read, the exit goes without. */
async function withTerminationMessage(
  deps: WorkerDeps,
  pod: Pod,
  instance: Instance,
  signal: AbortSignal,
): Promise<Instance> {
  const { exit } = instance;
  const all = containersOf(pod);
  const policy = all.find(({ container }) => container.name === instance.name)?.container.terminationMessagePolicy;
  const read = async (inner: AbortSignal): Promise<string> => {
    const written = await deps.setup.terminationMessage(instance);
    return !written && policy === 'FallbackToLogsOnError' && exit?.code !== 0
      ? endOfLog(deps, instance, inner)
      : written;
  };
  const text = await withDeadline(
    { clock: deps.clock, ms: DEADLINE_MS, signal, what: 'reading a termination message' },
    read,
  ).catch(() => '');
  if (!exit || !text) return instance;
  const message = Buffer.from(exit.message ? `${exit.message}: ${text}` : text);
  return { ...instance, exit: { ...exit, message: message.toString('utf8', 0, Math.floor(POD_BYTES / all.length)) } };
}

async function endOfLog({ runtime }: WorkerDeps, { id }: Instance, signal: AbortSignal): Promise<string> {
  let end = Buffer.alloc(0);
  for await (const { data } of runtime.logs?.(id, { tail: LOG_LINES, signal }) ?? []) {
    end = Buffer.concat([end, data.subarray(-LOG_BYTES)]).subarray(-LOG_BYTES);
  }
  return end.toString();
}
