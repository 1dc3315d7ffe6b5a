import { onAbort, withDeadline, type Activity, type Cancel, type Clock, type Runtime } from '@podwright/contracts';
import { createLimiter } from './limiter';

const READ_MS = 30_000;
const CHANGE_MS = 120_000;
const PULL_MS = 3_600_000;
/** Shorter than the prober's own patience, at whose end it would blame the container for a silent runtime. */
const EXEC_SLACK_MS = 60_000;
/** A change that is cut off can leave more to clear up than one that finishes, so it gets this long to finish. */
const LENIENCE_MS = 2000;
/** Runtimes get through a burst of sandboxes sooner a few at a time than all at once. */
const SANDBOXES_AT_ONCE = 8;
const SANDBOX_HOLD_MS = 4000;

/** The part of a runtime that workers use, with a deadline on each call and a bound on the costly ones. */
export function guardRuntime(runtime: Runtime, clock: Clock, observe: (activity: Activity) => void): Runtime {
  const creating = createLimiter(clock, SANDBOXES_AT_ONCE, SANDBOX_HOLD_MS);
  const clearing = createLimiter(clock, SANDBOXES_AT_ONCE, SANDBOX_HOLD_MS);
  type Call<T> = (signal: AbortSignal) => Promise<T>;

  async function timed<T>(operation: string, ms: number, signal: AbortSignal, call: Call<T>): Promise<T> {
    const began = clock.monotonic();
    let failed = true;
    try {
      const result = await withDeadline({ clock, ms, signal, what: `the runtime's ${operation}` }, call);
      failed = false;
      return result;
    } finally {
      observe({ type: 'runtime-call', operation, durationMs: clock.monotonic() - began, failed });
    }
  }

  async function change<T>(operation: string, signal: AbortSignal, call: Call<T>): Promise<T> {
    signal.throwIfAborted();
    const lenient = new AbortController();
    let cancel: Cancel | undefined;
    const unlisten = onAbort(signal, () => (cancel = clock.after(LENIENCE_MS, () => lenient.abort(signal.reason))));
    try {
      return await timed(operation, CHANGE_MS, lenient.signal, call);
    } finally {
      unlisten();
      cancel?.();
    }
  }

  const { images } = runtime;
  return {
    capabilities: runtime.capabilities,
    info: (signal) => timed('info', READ_MS, signal, (inner) => runtime.info(inner)),
    list: ({ uid, signal }) => timed('list', READ_MS, signal, (inner) => runtime.list({ uid, signal: inner })),
    watch: runtime.watch?.bind(runtime),
    createSandbox: (config, signal) =>
      creating(signal, () => change('createSandbox', signal, (inner) => runtime.createSandbox(config, inner))),
    stopSandbox: (id, signal) =>
      clearing(signal, () => change('stopSandbox', signal, (inner) => runtime.stopSandbox(id, inner))),
    removeSandbox: (id, signal) =>
      clearing(signal, () => change('removeSandbox', signal, (inner) => runtime.removeSandbox(id, inner))),
    createContainer: (sandboxId, config, signal) =>
      change('createContainer', signal, (inner) => runtime.createContainer(sandboxId, config, inner)),
    startContainer: (id, signal) => change('startContainer', signal, (inner) => runtime.startContainer(id, inner)),
    stopContainer: (id, { graceMs, signal }) =>
      timed('stopContainer', graceMs + READ_MS, signal, (inner) =>
        runtime.stopContainer(id, { graceMs, signal: inner }),
      ),
    removeContainer: (id, signal) => change('removeContainer', signal, (inner) => runtime.removeContainer(id, inner)),
    exec:
      runtime.exec &&
      ((id, command, options) =>
        timed('exec', (options.timeoutMs ?? Infinity) + EXEC_SLACK_MS, options.signal, (inner) =>
          runtime.exec!(id, command, { ...options, signal: inner }),
        )),
    logs: runtime.logs?.bind(runtime),
    images: images && {
      find: (name, signal) => timed('findImage', READ_MS, signal, (inner) => images.find(name, inner)),
      pull: (name, options) =>
        timed('pullImage', PULL_MS, options.signal, (inner) => images.pull(name, { ...options, signal: inner })),
    },
  };
}
