import {
  PodwrightError,
  systemClock,
  withDeadline,
  type Capabilities,
  type Clock,
  type ContainerConfig,
  type Image,
  type Plugin,
  type Runtime,
  type StoredImage,
} from '@podwright/contracts';
import { createRuntimeStore } from '@podwright/runtime-kit';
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

/** A runtime that runs nothing, on any clock. It outlives an agent, so a test can hand it to the next one. */
export function memoryRuntime(options: MemoryRuntimeOptions = {}): MemoryRuntime {
  const { clock = systemClock, program, pull } = options;
  const images = new Map(options.images?.map((image) => [image.id, image]));
  let serial = 0;
  const store = createRuntimeStore({
    clock,
    newId: (name) => `${name}-${++serial}`,
    network: ({ namespaces }) =>
      namespaces.network === 'host'
        ? { hostNetwork: true, ips: [] }
        : { hostNetwork: false, ips: [`127.${1 + (serial >> 16)}.${(serial >> 8) & 255}.${serial & 255}`] },
    createContainer: (created) => createMemoryContainer(created, clock, program?.(created.config)),
  });

  function imageNamed(name: string): Image | undefined {
    const image = [...images.values()].find(({ names }) => names.includes(name));
    return image && { id: image.id, sizeBytes: image.sizeBytes, user: image.user };
  }

  const runtime: Runtime = {
    ...store.methods,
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
    async updateResources(id, resources) {
      const container = store.container(id);
      if (container.instance.state !== 'running') throw new PodwrightError('operation-failed', `${id} is not running`);
      container.resources = resources;
    },
    async exec(id, command, { timeoutMs, signal }) {
      const container = store.container(id);
      if (timeoutMs === undefined) return container.exec(command, signal);
      return withDeadline({ clock, ms: timeoutMs, signal, what: 'the command' }, (inner) =>
        container.exec(command, inner),
      );
    },
    async *logs(id, options) {
      yield* store.container(id).logs(options);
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
    containers: (uid) => store.containers(uid),
    loseSandbox: (uid) => store.markSandboxesStopped(uid),
  };
}
