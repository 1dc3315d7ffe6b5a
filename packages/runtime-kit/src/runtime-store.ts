import { randomBytes } from 'node:crypto';
import {
  onAbort,
  PodwrightError,
  systemClock,
  type Clock,
  type ContainerConfig,
  type Instance,
  type ObservedPod,
  type PodRef,
  type Runtime,
  type Sandbox,
  type SandboxConfig,
} from '@podwright/contracts';

export interface NewContainer {
  /** In the state `created`. The container keeps it current, and `list` shows a copy. */
  instance: Instance;
  config: ContainerConfig;
  /** Call it once `instance` shows the exit. */
  onExit: () => void;
}

/** What a runtime does itself: one run of a container. */
export interface StoredContainer {
  /** Called at most once. If the command cannot be run it throws, and the instance shows as exited. */
  start(): void | Promise<void>;
  /** As `Runtime.stopContainer`. It may be called in any state. */
  stop(graceMs: number, signal: AbortSignal): Promise<void>;
  /** It has been stopped and removed. */
  dispose?(): void;
}

export interface RuntimeStoreOptions<C extends StoredContainer> {
  /** Throw to refuse the config. */
  createContainer(container: NewContainer): C;
  clock?: Clock;
  /** By default a pod is on the host's network. */
  network?(config: SandboxConfig): Pick<Sandbox, 'hostNetwork' | 'ips'>;
  /** Gets `sandbox` or the container's name. By default IDs are random. */
  newId?(name: string): string;
}

export interface RuntimeStore<C extends StoredContainer> {
  /** Add `capabilities` and `info`, and these are a `Runtime`. */
  methods: Required<
    Pick<Runtime, 'list' | 'watch' | `${'create' | 'stop' | 'remove'}${'Sandbox' | 'Container'}` | 'startContainer'>
  >;
  /** Throws `not-found` for an unknown ID. */
  container(id: string): C;
  /** Those of one pod or of all, oldest first. */
  containers(uid?: string): C[];
  /** Throws unless there is such a sandbox, and it is ready. */
  assertReady(sandboxId: string): void;
  /** For a pod whose sandboxes have stopped unasked. Its containers are left as they are. */
  markSandboxesStopped(uid: string): void;
  /** Kills and removes everything. */
  clear(): Promise<void>;
}

interface PodEntry<C> {
  ref: PodRef;
  sandboxes: Set<Sandbox>;
  containers: Set<ContainerEntry<C>>;
}

interface ContainerEntry<C> {
  pod: PodEntry<C>;
  instance: Instance;
  container: C;
  /** False once it has been started, or its removal has begun. */
  startable: boolean;
}

function find<T>(entries: Map<string, T>, kind: string, id: string): T {
  const entry = entries.get(id);
  if (!entry) throw new PodwrightError('not-found', `There is no ${kind} ${id}`);
  return entry;
}

/** Keeps a runtime's sandboxes and containers in memory, under the rules that `Runtime` sets for them. */
export function createRuntimeStore<C extends StoredContainer>(options: RuntimeStoreOptions<C>): RuntimeStore<C> {
  const { clock = systemClock } = options;
  const pods = new Map<string, PodEntry<C>>();
  const sandboxes = new Map<string, { pod: PodEntry<C>; sandbox: Sandbox }>();
  const containers = new Map<string, ContainerEntry<C>>();
  const watchers = new Set<(uid: string) => void>();

  const newId = (name: string): string => options.newId?.(name) ?? randomBytes(16).toString('hex');
  const notify = (uid: string): void => watchers.forEach((watcher) => watcher(uid));
  const containersIn = (sandboxId: string): ContainerEntry<C>[] =>
    [...(sandboxes.get(sandboxId)?.pod.containers ?? [])].filter(({ instance }) => instance.sandboxId === sandboxId);

  const observe = (pod: PodEntry<C>): ObservedPod => ({
    pod: pod.ref,
    sandboxes: [...pod.sandboxes].map((sandbox) => ({ ...sandbox })),
    instances: [...pod.containers].map(({ instance }) => ({ ...instance })),
  });

  function podOfReadySandbox(id: string): PodEntry<C> {
    const { pod, sandbox } = find(sandboxes, 'sandbox', id);
    if (sandbox.state !== 'ready') throw new PodwrightError('operation-failed', `Sandbox ${id} is stopped`);
    return pod;
  }

  const methods: RuntimeStore<C>['methods'] = {
    async list({ uid, signal }) {
      signal.throwIfAborted();
      return (uid === undefined ? [...pods.values()] : [pods.get(uid) ?? []].flat()).map(observe);
    },
    watch(onChange, signal) {
      // Wrapped, so that two watches with one callback end apart.
      const watcher = (uid: string): void => onChange(uid);
      watchers.add(watcher);
      onAbort(signal, () => watchers.delete(watcher));
    },

    async createSandbox(config, signal) {
      signal.throwIfAborted();
      const { attempt, annotations } = config;
      const { name, namespace, uid } = config.pod;
      const id = newId('sandbox');
      const network = options.network?.(config) ?? { hostNetwork: true, ips: [] };
      const sandbox: Sandbox = { id, attempt, annotations, state: 'ready', createdAt: clock.now(), ...network };
      const pod: PodEntry<C> = pods.get(uid) ?? {
        ref: { name, namespace, uid },
        sandboxes: new Set(),
        containers: new Set(),
      };
      pod.sandboxes.add(sandbox);
      pods.set(uid, pod);
      sandboxes.set(id, { pod, sandbox });
      return id;
    },
    async stopSandbox(id, signal) {
      Object.assign(sandboxes.get(id)?.sandbox ?? {}, { state: 'stopped', ips: [] });
      await Promise.all(containersIn(id).map(({ container }) => container.stop(0, signal)));
    },
    async removeSandbox(id, signal) {
      await methods.stopSandbox(id, signal);
      await Promise.all(containersIn(id).map(({ instance }) => methods.removeContainer(instance.id, signal)));
      const entry = sandboxes.get(id);
      if (!entry) return;
      sandboxes.delete(id);
      entry.pod.sandboxes.delete(entry.sandbox);
      if (entry.pod.sandboxes.size === 0) pods.delete(entry.pod.ref.uid);
    },

    async createContainer(sandboxId, config, signal) {
      signal.throwIfAborted();
      const pod = podOfReadySandbox(sandboxId);
      const { name, attempt, hash, image, imageId, gracePeriodSeconds } = config;
      if ([...pod.containers].some(({ instance }) => instance.name === name && instance.attempt === attempt)) {
        throw new PodwrightError('conflict', `The pod already has attempt ${attempt} of container ${name}`);
      }
      const identity = { id: newId(name), sandboxId, name, attempt, hash, image, imageId, gracePeriodSeconds };
      const instance: Instance = { ...identity, state: 'created', createdAt: clock.now() };
      const container = options.createContainer({ instance, config, onExit: () => notify(pod.ref.uid) });
      const entry = { pod, instance, container, startable: true };
      containers.set(instance.id, entry);
      pod.containers.add(entry);
      return instance.id;
    },
    async startContainer(id, signal) {
      signal.throwIfAborted();
      const entry = find(containers, 'container', id);
      podOfReadySandbox(entry.instance.sandboxId);
      if (!entry.startable) throw new PodwrightError('conflict', `Container ${id} has already been started or removed`);
      entry.startable = false;
      await entry.container.start();
    },
    stopContainer: async (id, { graceMs, signal }) => containers.get(id)?.container.stop(graceMs, signal),
    async removeContainer(id, signal) {
      const entry = containers.get(id);
      if (!entry) return;
      entry.startable = false;
      await entry.container.stop(0, signal);
      entry.pod.containers.delete(entry);
      if (containers.delete(id)) entry.container.dispose?.();
    },
  };

  return {
    methods,
    container: (id) => find(containers, 'container', id).container,
    containers: (uid) =>
      [...(uid === undefined ? containers.values() : (pods.get(uid)?.containers ?? []))].map((each) => each.container),
    assertReady: (sandboxId) => void podOfReadySandbox(sandboxId),
    markSandboxesStopped(uid) {
      for (const sandbox of pods.get(uid)?.sandboxes ?? []) sandbox.state = 'stopped';
      notify(uid);
    },
    async clear() {
      await Promise.all([...sandboxes.keys()].map((id) => methods.removeSandbox(id, new AbortController().signal)));
    },
  };
}
