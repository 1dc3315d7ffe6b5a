import type { PluginHost } from '@podwright/contracts';
import { cgroupPath, qosCgroupName } from '@podwright/machine';
import { readFileSystem, type FileSystem } from './disks';
import type { Memory } from './kernel/cgroups';
import type { Kernel } from './kernel/kernel';
import type { Network, Timed } from './pod-meter';
import { sampled } from './sampling';
import { createRate, readCgroup, type Usage } from './usage';

export interface NodeUsage {
  usage?: Usage;
  /** The cgroup that holds all pods. */
  pods?: Usage;
  agent: Usage;
  network: Network;
}

export interface NodeDisks {
  nodeFs?: Timed<FileSystem>;
  imageFs?: Timed<FileSystem>;
  images?: { usedBytes: number; inodesUsed?: number };
}

export interface NodeMeterOptions {
  rootDir: string;
  cgroupRoot?: string;
  diskPeriodMs: number;
}

export interface NodeMeter {
  /** As they are now. */
  memory(): { node?: Memory; pods?: Memory };
  usage(maxAgeMs: number): NodeUsage;
  /** It never rejects. */
  refreshDisks(): Promise<unknown>;
  disks(): NodeDisks;
}

export function createNodeMeter(host: PluginHost, kernel: Kernel, options: NodeMeterOptions): NodeMeter {
  const { rootDir, cgroupRoot, diskPeriodMs } = options;
  const { clock, signal } = host;
  const podsCgroups = (['cgroupfs', 'systemd'] as const).flatMap((driver) =>
    cgroupRoot === undefined ? [] : cgroupPath(qosCgroupName('Guaranteed', cgroupRoot), driver),
  );
  const [addNodeRate, addPodsRate, addAgentRate] = [createRate(), createRate(), createRate(performance.timeOrigin)];
  let latest: { usage: NodeUsage; readAt: number } | undefined;

  /** The root cgroup's limit is the machine's memory, and its swap the machine's. */
  function withCapacity(memory: Memory | undefined): Memory | undefined {
    const machine = kernel.memory();
    if (!memory || !machine) return memory;
    return {
      ...memory,
      limit: machine.total,
      swap: machine.swapTotal - machine.swapFree,
      swapLimit: machine.swapTotal,
    };
  }

  /** The runtime may choose the cgroup driver, and a change of driver leaves the other's cgroup behind, empty. */
  function findPods(): { path: string; memory: Memory } | undefined {
    const found = podsCgroups.flatMap((path) => {
      const memory = kernel.cgroups?.memory(path);
      return memory ? { path, memory } : [];
    });
    return found.sort((a, b) => (b.memory.rss ?? 0) - (a.memory.rss ?? 0))[0];
  }

  function readUsage(): NodeUsage {
    const [at, now] = [clock.now(), clock.monotonic()];
    const root = readCgroup(kernel, '/', at);
    const pods = findPods();
    const { user, system } = process.cpuUsage();
    const rss = process.memoryUsage.rss();
    const agent = { at, cpu: { nanoseconds: (user + system) * 1000 }, memory: { workingSet: rss, rss }, io: [] };
    return {
      usage: addNodeRate(root && { ...root, memory: withCapacity(root.memory) }, now),
      pods: addPodsRate(pods && readCgroup(kernel, pods.path, at), now),
      agent: addAgentRate(agent, now)!,
      network: { at, interfaces: kernel.interfacesOf('self') },
    };
  }

  const timedFileSystem = async (path: string): Promise<Timed<FileSystem>> => ({
    ...(await readFileSystem(path)),
    at: clock.now(),
  });
  const imageStore = sampled(host, "the runtime's images", async () => host.runtime.stats?.imageStore?.(signal));
  const nodeFs = sampled(host, `the file system of ${rootDir}`, () => timedFileSystem(rootDir));
  const imageFs = sampled(host, "the images' file system", async () =>
    imageStore.latest ? timedFileSystem(imageStore.latest.path) : undefined,
  );

  /** Once its path is known, a runtime that does not answer delays no reading of the file system. */
  async function refreshImageFs(): Promise<unknown> {
    if (imageStore.latest) return Promise.all([imageStore.refresh(diskPeriodMs), imageFs.refresh(0)]);
    await imageStore.refresh(0);
    return imageFs.refresh(0);
  }

  return {
    memory: () => ({ node: withCapacity(kernel.cgroups?.memory('/')), pods: findPods()?.memory }),
    usage(maxAgeMs) {
      const now = clock.monotonic();
      if (!latest || now - latest.readAt >= maxAgeMs) latest = { usage: readUsage(), readAt: now };
      return latest.usage;
    },
    refreshDisks: () => Promise.all([nodeFs.refresh(0), refreshImageFs()]),
    disks: () => ({ nodeFs: nodeFs.latest, imageFs: imageFs.latest, images: imageStore.latest }),
  };
}
