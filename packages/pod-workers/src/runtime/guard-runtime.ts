import {
  createLimiter,
  onAbort,
  withDeadline,
  type Activity,
  type Cancel,
  type Clock,
  type Image,
  type Images,
  type ProxiedStreams,
  type Runtime,
  type RuntimeStats,
} from '@podwright/contracts';

const READ_MS = 30_000;
const CHANGE_MS = 120_000;
const PULL_MS = 3_600_000;
/** Shorter than the prober's own deadline, at which it would blame the container for a silent runtime. */
const EXEC_SLACK_MS = 60_000;
/** A change that is cut off can leave more to clean up than one that finishes, so a cancelled one gets this long. */
const CANCEL_DELAY_MS = 2000;
/** Runtimes get through a burst of sandboxes sooner a few at a time than all at once. */
const SANDBOXES_AT_ONCE = 8;
const SLOW_SANDBOX_MS = 4000;
const PULLS_AT_ONCE = 5;
const SLOW_PULL_MS = 60_000;

export interface GuardOptions {
  /**
   * How many images are pulled at once. By default it is five, not counting pulls that have taken over a minute, so
   * that a registry which hangs does not block the others.
   */
  maxParallelImagePulls?: number;
}

/** `T` with every optional member spelled out, so that one which is added to `T` is a type error here. */
type EveryMember<T> = { [K in keyof Required<T>]: T[K] };
type Call<T> = (signal: AbortSignal) => Promise<T>;

const guardedRuntimes = new WeakSet<Runtime>();

/**
 * The runtime with a deadline on each call, and a bound on how many costly ones run at once. Streams that last as long
 * as their caller wants get no deadline. A runtime that is already guarded is returned as it is.
 */
export function guardRuntime(
  runtime: Runtime,
  clock: Clock,
  observe: (activity: Activity) => void,
  { maxParallelImagePulls }: GuardOptions = {},
): Runtime {
  if (guardedRuntimes.has(runtime)) return runtime;
  const creating = createLimiter(clock, SANDBOXES_AT_ONCE, SLOW_SANDBOX_MS);
  const clearing = createLimiter(clock, SANDBOXES_AT_ONCE, SLOW_SANDBOX_MS);
  const pulling = maxParallelImagePulls
    ? createLimiter(clock, maxParallelImagePulls, PULL_MS)
    : createLimiter(clock, PULLS_AT_ONCE, SLOW_PULL_MS);

  async function timed<T>(
    operation: string,
    ms: number,
    signal: AbortSignal,
    call: Call<T>,
    describe?: (result: T) => { pulledImageId: string },
  ): Promise<T> {
    const began = clock.monotonic();
    let outcome = { failed: true };
    try {
      const result = await withDeadline({ clock, ms, signal, what: `the runtime's ${operation}` }, call);
      outcome = { failed: false, ...describe?.(result) };
      return result;
    } finally {
      observe({ type: 'runtime-call', operation, durationMs: clock.monotonic() - began, ...outcome });
    }
  }

  const read = <T>(operation: string, signal: AbortSignal, call: Call<T>): Promise<T> =>
    timed(operation, READ_MS, signal, call);

  async function change<T>(operation: string, signal: AbortSignal, call: Call<T>): Promise<T> {
    signal.throwIfAborted();
    const delayed = new AbortController();
    let cancel: Cancel | undefined;
    const unlisten = onAbort(signal, () => (cancel = clock.after(CANCEL_DELAY_MS, () => delayed.abort(signal.reason))));
    try {
      return await timed(operation, CHANGE_MS, delayed.signal, call);
    } finally {
      unlisten();
      cancel?.();
    }
  }

  const guardImages = (images: Images): EveryMember<Images> => ({
    ...images,
    find: (name, signal) => read('findImage', signal, (inner) => images.find(name, inner)),
    pull(name, options) {
      const pull: Call<Image> = (inner) => images.pull(name, { ...options, signal: inner });
      return pulling(options.signal, () =>
        timed('pullImage', PULL_MS, options.signal, pull, ({ id }) => ({ pulledImageId: id })),
      );
    },
    list: images.list && ((signal) => read('listImages', signal, (inner) => images.list!(inner))),
    remove: images.remove && ((id, signal) => change('removeImage', signal, (inner) => images.remove!(id, inner))),
  });

  const guardStats = (stats: RuntimeStats): EveryMember<RuntimeStats> => ({
    ...stats,
    pid: stats.pid && ((id, signal) => read('pid', signal, (inner) => stats.pid!(id, inner))),
    usage: (id, signal) => read('usage', signal, (inner) => stats.usage(id, inner)),
    storage: stats.storage && ((id, signal) => read('storage', signal, (inner) => stats.storage!(id, inner))),
    imageStore: stats.imageStore && ((signal) => read('imageStore', signal, (inner) => stats.imageStore!(inner))),
  });

  const guardStreams = (streams: ProxiedStreams): EveryMember<ProxiedStreams> => ({
    ...streams,
    kind: streams.kind,
    exec: (id, command, request, signal) =>
      read('streamExec', signal, (inner) => streams.exec(id, command, request, inner)),
    attach: (id, request, signal) => read('attach', signal, (inner) => streams.attach(id, request, inner)),
    portForward: (id, ports, signal) => read('portForward', signal, (inner) => streams.portForward(id, ports, inner)),
  });

  const guarded: EveryMember<Runtime> = {
    ...runtime,
    get capabilities() {
      return runtime.capabilities;
    },
    info: (signal) => read('info', signal, (inner) => runtime.info(inner)),
    list: (options) => read('list', options.signal, (inner) => runtime.list({ ...options, signal: inner })),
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
    stopContainer: (id, options) =>
      timed('stopContainer', options.graceMs + READ_MS, options.signal, (inner) =>
        runtime.stopContainer(id, { ...options, signal: inner }),
      ),
    removeContainer: (id, signal) => change('removeContainer', signal, (inner) => runtime.removeContainer(id, inner)),
    updateResources:
      runtime.updateResources &&
      ((id, resources, signal) =>
        change('updateResources', signal, (inner) => runtime.updateResources!(id, resources, inner))),
    exec:
      runtime.exec &&
      ((id, command, options) =>
        timed('exec', (options.timeoutMs ?? Infinity) + EXEC_SLACK_MS, options.signal, (inner) =>
          runtime.exec!(id, command, { ...options, signal: inner }),
        )),
    images: runtime.images && guardImages(runtime.images),
    stats: runtime.stats && guardStats(runtime.stats),
    logs: runtime.logs?.bind(runtime),
    reopenLog:
      runtime.reopenLog && ((id, signal) => read('reopenLog', signal, (inner) => runtime.reopenLog!(id, inner))),
    streams: runtime.streams?.kind === 'proxied' ? guardStreams(runtime.streams) : runtime.streams,
    setPodCidr:
      runtime.setPodCidr && ((cidr, signal) => read('setPodCidr', signal, (inner) => runtime.setPodCidr!(cidr, inner))),
    cgroupDriver:
      runtime.cgroupDriver && ((signal) => read('cgroupDriver', signal, (inner) => runtime.cgroupDriver!(inner))),
    removeFolder:
      runtime.removeFolder &&
      ((path, signal) => change('removeFolder', signal, (inner) => runtime.removeFolder!(path, inner))),
  };
  guardedRuntimes.add(guarded);
  return guarded;
}
