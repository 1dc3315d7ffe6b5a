import { posix } from 'node:path';
import {
  VOLUME_STATS,
  type DiskUsage,
  type Limiter,
  type PluginHost,
  type Pod,
  type PodView,
  type VolumeStats,
} from '@podwright/contracts';
import { VOLUME_FOLDERS, volumeKindOf, type MountEntry, type PodLayout } from '@podwright/machine';
import { containerStatusesOf, instanceIdOf } from '@podwright/pod-model';
import { measureFiles, measureLogs, measureVolume, walk, type FileSystem } from './disks';
import type { NetworkInterface } from './kernel/kernel';
import { locate, type LocateDeps, type Location } from './locate';
import { sampled, type Sampled } from './sampling';
import { createRate, fromRuntime, readCgroup, sumOf, total, type Usage } from './usage';

/** `at` is in milliseconds since the epoch. */
export type Timed<T> = T & { at: number };
export type Network = Timed<{ interfaces: NetworkInterface[] }>;

export interface ContainerSample {
  id: string;
  name: string;
  image: string;
  startedAt?: number;
  usage?: Usage;
  layer?: Timed<DiskUsage>;
  logs?: Timed<DiskUsage>;
}

export interface PodSample {
  pod: Pod;
  containers: ContainerSample[];
  usage?: Usage;
  /** Those of its containers, without the pause container's. */
  processes?: number;
  network?: Network;
  /** The volumes that the agent makes in the pod's folder, by name. */
  localVolumes: Map<string, Timed<DiskUsage | FileSystem>>;
  otherVolumes?: Timed<{ volumes: VolumeStats[] }>;
  /** It is measured last, so with it every other part has had its turn. */
  hostsFile?: Timed<DiskUsage>;
}

export interface MeterDeps extends LocateDeps {
  host: PluginHost;
  layout: PodLayout;
  mountTable(): Promise<MountEntry[]>;
  /** Resolves in a turn of the event loop that no other caller shares. */
  nextTurn(): Promise<void>;
  limitWalks: Limiter;
}

/** Measures one pod. The two `refresh` calls never reject. */
export interface PodMeter {
  /** Call it before each use, with the pod as it is now. */
  update(view: PodView): void;
  refreshUsage(maxAgeMs: number): Promise<unknown>;
  refreshDisks(maxAgeMs: number): Promise<unknown>;
  latest(): PodSample;
  /** Ends its walks. */
  stop(): void;
}

interface ContainerMeter {
  sample: Omit<ContainerSample, 'usage'>;
  usage: Sampled<Usage | undefined>;
}

/** After measuring has taken longer than this, the disk is left alone for as long as it took. */
export const SLOW_WALK_MS = 5000;

const timeOf = (text?: string): number | undefined => (text ? Date.parse(text) : undefined);

export function createPodMeter(deps: MeterDeps, first: PodView): PodMeter {
  const { host, runtime, kernel, layout } = deps;
  const { clock } = host;
  const { uid, name: podName } = first.pod.metadata;
  const stopped = new AbortController();
  const { signal } = stopped;
  const locations = new Map<string, Location | undefined>();
  const containers = new Map<string, ContainerMeter>();
  const localVolumes: PodSample['localVolumes'] = new Map();
  const addPodRate = createRate(timeOf(first.pod.status.startTime));
  let view = first;
  let hostsFile: PodSample['hostsFile'];
  let restUntil = 0;
  let hasNewContainer = false;

  const timed = <T>(value: T): Timed<T> => ({ ...value, at: clock.now() });

  /** Each instance or sandbox is looked for once. */
  async function locationOf(id: string): Promise<Location | undefined> {
    if (!locations.has(id)) {
      await deps.nextTurn();
      locations.set(id, await locate(deps, view, id, signal));
    }
    await deps.nextTurn();
    return locations.get(id);
  }

  function meterContainer(sample: ContainerMeter['sample']): ContainerMeter {
    const addRate = createRate(sample.startedAt);
    const usage = sampled(host, `container ${sample.name} of pod ${podName}`, async () => {
      const location = await locationOf(sample.id);
      const read = location && readCgroup(kernel, location.cgroup, clock.now());
      if (read?.cpu && read.memory) return addRate(read, clock.monotonic());
      const told = await deps.limitCalls(signal, () => runtime.usage(sample.id, signal));
      return addRate(told && fromRuntime(told, clock.now()), clock.monotonic());
    });
    return { sample, usage };
  }

  const sandbox = sampled(host, `pod ${podName}`, async (): Promise<Pick<PodSample, 'usage' | 'network'>> => {
    const location = view.sandbox?.state === 'ready' ? await locationOf(view.sandbox.id) : undefined;
    // Its process may have ended, and the ID be another's.
    if (!location || !kernel.cgroupOf(location.pid, posix.basename(location.cgroup))) return {};
    const parent = posix.dirname(location.cgroup);
    // systemd's name for it has underscores for dashes.
    const isPods = posix
      .basename(parent)
      .replaceAll('_', '-')
      .includes(`pod${uid.replaceAll('_', '-')}`);
    return {
      usage: isPods ? addPodRate(readCgroup(kernel, parent, clock.now()), clock.monotonic()) : undefined,
      network: timed({ interfaces: kernel.interfacesOf(location.pid) }),
    };
  });

  const otherVolumes = sampled(host, `the volumes of pod ${podName}`, async () =>
    timed({ volumes: (await host.find(VOLUME_STATS)?.measure(uid, signal)) ?? [] }),
  );

  /** Each figure is kept as it comes, and one that fails leaves the rest to be measured. */
  async function measureDisks(): Promise<void> {
    const attempt = (what: string, measure: () => Promise<unknown>): Promise<void> =>
      sampled(host, `${what} of pod ${podName}`, measure).refresh(0);
    for (const volume of view.pod.spec.volumes ?? []) {
      const folder = (VOLUME_FOLDERS as Partial<Record<string, string>>)[volumeKindOf(volume)];
      if (!folder) continue;
      await attempt(`volume ${volume.name}`, async () => {
        const path = layout.volume(uid, folder, volume.name);
        localVolumes.set(volume.name, timed(await measureVolume(path, await deps.mountTable(), signal)));
      });
    }
    for (const { sample } of [...containers.values()]) {
      await attempt(`the files of container ${sample.name}`, async () => {
        const { layer, logFile } = (await runtime.storage?.(sample.id, signal)) ?? {};
        if (logFile) sample.logs = timed(await measureLogs(logFile));
        if (layer && 'path' in layer) sample.layer = timed(await walk(layer.path, signal));
        else if (layer)
          sample.layer = { usedBytes: layer.usedBytes, inodesUsed: layer.inodesUsed, at: layer.measuredAt };
      });
    }
    await attempt('the hosts file', async () => (hostsFile = timed(await measureFiles([layout.hostsFile(uid)]))));
  }

  const disks = sampled(host, `the files of pod ${podName}`, () =>
    deps.limitWalks(signal, async () => {
      const began = clock.monotonic();
      await measureDisks();
      const took = clock.monotonic() - began;
      if (took > SLOW_WALK_MS) restUntil = clock.monotonic() + took;
    }),
  );

  return {
    update(next) {
      view = next;
      const running = new Set([view.sandbox?.id]);
      for (const { name, image, containerID, state } of containerStatusesOf(view.pod.status)) {
        if (!state.running || !containerID) continue;
        const id = instanceIdOf(containerID);
        running.add(id);
        if (containers.has(id)) continue;
        containers.set(id, meterContainer({ id, name, image, startedAt: timeOf(state.running.startedAt) }));
        hasNewContainer = true;
      }
      for (const known of [containers, locations])
        for (const id of known.keys()) if (!running.has(id)) known.delete(id);
    },
    refreshUsage: (maxAgeMs) =>
      Promise.all(
        [sandbox, ...[...containers.values()].map(({ usage }) => usage)].map((each) => each.refresh(maxAgeMs)),
      ),
    refreshDisks(maxAgeMs) {
      const age = hasNewContainer ? 0 : maxAgeMs;
      hasNewContainer = false;
      return Promise.all([otherVolumes.refresh(age), disks.refresh(clock.monotonic() < restUntil ? Infinity : age)]);
    },
    latest() {
      const samples = [...containers.values()].map(({ sample, usage }) => ({ ...sample, usage: usage.latest }));
      const usages = samples.flatMap(({ usage }) => usage ?? []);
      return {
        pod: view.pod,
        containers: samples,
        usage: sandbox.latest?.usage ?? sumOf(usages),
        processes: total(usages, ({ processes }) => processes),
        network: sandbox.latest?.network,
        localVolumes,
        otherVolumes: otherVolumes.latest,
        hostsFile,
      };
    },
    stop: () => stopped.abort(),
  };
}
