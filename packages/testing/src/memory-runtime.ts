import {
  onAbort,
  PodwrightError,
  systemClock,
  withDeadline,
  type Capabilities,
  type Clock,
  type ContainerConfig,
  type Image,
  type ObservedPod,
  type Plugin,
  type PodRef,
  type Runtime,
  type Sandbox,
  type StoredImage,
} from '@podwright/contracts';
import { createMemoryContainer, type MemoryContainer, type Program } from './memory-container';

export interface MemoryRuntimeOptions {
  clock?: Clock;
  /** Decides how each instance behaves. By default it runs until SIGTERM, and then exits 0. */
  program?: (config: ContainerConfig) => Program | undefined;
  /** Stands for the registry: reject to fail the pull. By default every pull succeeds. */
  pull?: (image: string, signal: AbortSignal) => void | Promise<void>;
  /** The images that it begins with. */
  images?: StoredImage[];
  /** Laid over its own, which lack `extendedResources` and those that stand for one field of a config. */
  capabilities?: Capabilities;
}

export interface MemoryRuntime extends Plugin {
  runtime: Runtime;
  /** The instances that it holds, oldest first. */
  containers(uid?: string): MemoryContainer[];
  /** Stops the pod's sandboxes behind the agent's back. Their containers go on running. */
  loseSandbox(uid: string): void;
}

interface Held {
  pod: PodRef;
  sandboxes: Set<Sandbox>;
  containers: Set<MemoryContainer>;
}

/** A runtime that runs nothing, on any clock. It outlives an agent, so a test can hand it to the next one. */
export function memoryRuntime(options: MemoryRuntimeOptions = {}): MemoryRuntime {
  const { clock = systemClock, program, pull } = options;
  const pods = new Map<string, Held>();
  const sandboxes = new Map<string, { sandbox: Sandbox; held: Held }>();
  const containers = new Map<string, MemoryContainer>();
  const images = new Map(options.images?.map((image) => [image.id, image]));
  const watchers = new Set<(uid: string) => void>();
  let serial = 0;

  const hint = (uid: string): void => watchers.forEach((watcher) => watcher(uid));
  const within = (id: string): MemoryContainer[] =>
    [...(sandboxes.get(id)?.held.containers ?? [])].filter(({ instance }) => instance.sandboxId === id);

  function imageNamed(name: string): Image | undefined {
    const image = [...images.values()].find(({ names }) => names.includes(name));
    return image && { id: image.id, sizeBytes: image.sizeBytes, user: image.user };
  }

  function find<T>(among: Map<string, T>, id: string): T {
    const found = among.get(id);
    if (!found) throw new PodwrightError('not-found', `there is no ${id}`);
    return found;
  }

  function readySandbox(id: string): Held {
    const { sandbox, held } = find(sandboxes, id);
    if (sandbox.state !== 'ready') throw new PodwrightError('operation-failed', `${id} is stopped`);
    return held;
  }

  function remove(container: MemoryContainer): void {
    container.exit(137);
    containers.delete(container.instance.id);
    pods.get(container.config.sandbox.pod.uid)?.containers.delete(container);
  }

  const snapshot = (held: Held): ObservedPod => ({
    pod: held.pod,
    sandboxes: [...held.sandboxes].map((sandbox) => ({ ...sandbox })),
    instances: [...held.containers].map(({ instance }) => ({ ...instance })),
  });

  const runtime: Runtime = {
    capabilities: {
      mounts: true,
      podNetwork: true,
      securityContext: true,
      resourceLimits: true,
      killsTimedOutExec: true,
      outlivesAgent: true,
      resize: true,
      imageRemoval: true,
      ...options.capabilities,
    },
    info: async () => ({ name: 'memory', version: '1' }),
    async list({ uid, signal }) {
      signal.throwIfAborted();
      return (uid === undefined ? [...pods.values()] : [pods.get(uid) ?? []].flat()).map(snapshot);
    },
    watch(onChange, signal) {
      watchers.add(onChange);
      onAbort(signal, () => watchers.delete(onChange));
    },

    async createSandbox({ pod: { name, namespace, uid }, attempt, annotations, namespaces }, signal) {
      signal.throwIfAborted();
      const held: Held = pods.get(uid) ?? {
        pod: { name, namespace, uid },
        sandboxes: new Set(),
        containers: new Set(),
      };
      const id = `sandbox-${++serial}`;
      const hostNetwork = namespaces.network === 'host';
      const ips = hostNetwork ? [] : [`127.${1 + (serial >> 16)}.${(serial >> 8) & 255}.${serial & 255}`];
      const sandbox: Sandbox = { id, attempt, state: 'ready', createdAt: clock.now(), ips, hostNetwork, annotations };
      held.sandboxes.add(sandbox);
      pods.set(uid, held);
      sandboxes.set(id, { sandbox, held });
      return id;
    },
    async stopSandbox(id) {
      for (const container of within(id)) container.exit(137);
      Object.assign(sandboxes.get(id)?.sandbox ?? {}, { state: 'stopped', ips: [] });
    },
    async removeSandbox(id) {
      if (!sandboxes.has(id)) return;
      const { sandbox, held } = find(sandboxes, id);
      within(id).forEach(remove);
      sandboxes.delete(id);
      held.sandboxes.delete(sandbox);
      if (held.sandboxes.size === 0) pods.delete(held.pod.uid);
    },

    async createContainer(sandboxId, config, signal) {
      signal.throwIfAborted();
      const held = readySandbox(sandboxId);
      const { name, attempt } = config;
      if ([...held.containers].some(({ instance }) => instance.name === name && instance.attempt === attempt)) {
        throw new PodwrightError('conflict', `the pod already has attempt ${attempt} of ${name}`);
      }
      const id = `${name}-${++serial}`;
      const onExit = (): void => hint(held.pod.uid);
      const container = createMemoryContainer({ id, sandboxId, config, clock, program: program?.(config), onExit });
      containers.set(id, container);
      held.containers.add(container);
      return id;
    },
    async startContainer(id) {
      const container = find(containers, id);
      readySandbox(container.instance.sandboxId);
      container.start();
    },
    stopContainer: async (id, { graceMs, signal }) => containers.get(id)?.stop(graceMs, signal),
    async removeContainer(id) {
      if (containers.has(id)) remove(find(containers, id));
    },

    async updateResources(id, resources) {
      const container = find(containers, id);
      if (container.instance.state !== 'running') throw new PodwrightError('operation-failed', `${id} is not running`);
      container.resources = resources;
    },
    async exec(id, command, { timeoutMs, signal }) {
      const container = find(containers, id);
      if (timeoutMs === undefined) return container.exec(command, signal);
      return withDeadline({ clock, ms: timeoutMs, signal, what: 'the command' }, (inner) =>
        container.exec(command, inner),
      );
    },
    async *logs(id, options) {
      yield* find(containers, id).logs(options);
    },
    images: {
      find: async (name) => imageNamed(name),
      async pull(name, { signal }) {
        await pull?.(name, signal);
        const id = `memory:${name}`;
        if (!imageNamed(name)) images.set(id, { id, names: [name] });
        return imageNamed(name)!;
      },
      list: async () => structuredClone([...images.values()]),
      async remove(id) {
        images.delete(id);
      },
    },
  };

  return {
    name: 'memory-runtime',
    ownMembers: ['containers', 'loseSandbox'],
    runtime,
    containers: (uid) => [...(uid === undefined ? containers.values() : (pods.get(uid)?.containers ?? []))],
    loseSandbox(uid) {
      for (const sandbox of pods.get(uid)?.sandboxes ?? []) sandbox.state = 'stopped';
      hint(uid);
    },
  };
}
