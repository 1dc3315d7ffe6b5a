import {
  CLUSTER_NODE,
  createChanges,
  messageOf,
  onAbort,
  sleep,
  type ContainerDelta,
  type ContainerRequest,
  type Pod,
  type PrepareContext,
  type SandboxDelta,
  type Volume,
  type VolumeStats,
} from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import { claimNameOf, isReadOnly, type VolumeSpec } from './claims';
import { createDrivers, type Drivers, type CsiDeps } from './csi/drivers';
import { setUpCsiVolume } from './csi/set-up';
import { stepFailed, type MountedVolume, type SetUpContext, type StorageDeps } from './deps';
import { setUpHostVolume } from './host-volumes';
import type { NodeVolume } from './layout';
import { releaseVolumes, unstageUnused } from './release';
import { setUpAll } from './retries';
import { createVolumeUsers, NO_POD } from './volume-users';

/** How often a volume is published again, and its claim read for a new size, where its driver calls for that. */
const REFRESH_MS = 30_000;

export interface VolumeManager {
  /** Takes on what earlier agents have left. It may all be mounted. */
  restore(found: { volume: NodeVolume; uid?: string }[]): void;
  registerDriver: Drivers['register'];
  prepare(volumes: Volume[], context: PrepareContext): Promise<void>;
  adjustSandbox(pod: Pod): SandboxDelta | undefined;
  adjustContainer(request: ContainerRequest): Promise<ContainerDelta | undefined>;
  measure(uid: string, signal: AbortSignal): Promise<VolumeStats[]>;
  release(uid: string, signal: AbortSignal): Promise<void>;
  uids(): string[];
}

interface PodVolume extends MountedVolume {
  pod: Pod;
  volume: Volume;
  spec: VolumeSpec;
  /** Ends the refreshing. */
  lifetime: AbortController;
}

interface VolumeManagerOptions extends Pick<StorageDeps, 'host' | 'machine' | 'layout'> {
  hasCluster: boolean;
  onInUse: (names: string[]) => void;
}

export function createVolumeManager(options: VolumeManagerOptions): VolumeManager {
  const { host, machine, layout } = options;
  const { clock } = host;
  const users = createVolumeUsers(clock, options.onInUse);
  const changes = createChanges(clock);
  const drivers = createDrivers({ host, machine, changes });
  const deps: CsiDeps = { host, machine, layout, users, changes, drivers };
  /** The volumes that are ready, by pod and by the pod's name for them. */
  const pods = new Map<string, Map<string, PodVolume>>();
  const volumesOf = (uid: string): PodVolume[] => [...(pods.get(uid)?.values() ?? [])];
  onAbort(host.signal, () => [...pods.keys()].forEach(forget));

  function forget(uid: string): void {
    for (const { lifetime } of volumesOf(uid)) lifetime.abort();
    pods.delete(uid);
  }

  async function setUp(volume: Volume, spec: VolumeSpec, context: SetUpContext): Promise<void> {
    const { pod, signal, progress } = context;
    const { uid } = pod.metadata;
    const { csi } = spec.source;
    const mounted = await (csi ? setUpCsiVolume(deps, spec, csi, context) : setUpHostVolume(deps, spec, context));

    // A walk may take hours, so it is not repeated for a pod that the agent adopts. A new mount may have new files.
    const owned = (): string[] => (host.state.get(uid) as string[] | undefined) ?? [];
    if (!mounted.wasInPlace && owned().includes(spec.name)) {
      await host.state.set(
        uid,
        owned().filter((name) => name !== spec.name),
      );
    }
    const { securityContext = {} } = pod.spec;
    if (
      mounted.takesFsGroup &&
      !spec.readOnly &&
      securityContext.fsGroup !== undefined &&
      !owned().includes(spec.name)
    ) {
      progress(`Giving the files of the volume "${spec.name}" to the fsGroup`);
      await machine.applyFsGroup(mounted.hostPath, securityContext, signal).catch(stepFailed('SetUp', spec.name));
      await host.state.set(uid, [...owned(), spec.name]);
    }

    host.signal.throwIfAborted();
    const ready = { ...mounted, pod, volume, spec, lifetime: new AbortController() };
    pods.get(uid)?.get(volume.name)?.lifetime.abort();
    pods.set(uid, (pods.get(uid) ?? new Map<string, PodVolume>()).set(volume.name, ready));
    if (ready.refresh) keepRefreshed(ready).catch(() => {});
  }

  async function keepRefreshed(ready: PodVolume): Promise<never> {
    const { signal } = ready.lifetime;
    for (;;) {
      await sleep(clock, REFRESH_MS, signal);
      await ready.refresh?.(signal).catch((error: unknown) => {
        if (!signal.aborted)
          host.recordEvent(ready.pod, { type: 'Warning', reason: 'FailedMount', message: messageOf(error) });
      });
    }
  }

  if (options.hasCluster) {
    const node = host.use(CLUSTER_NODE);
    let last = '';
    const unfollow = node.follow(() => {
      const { volumesAttached, volumesInUse } = node.get()?.status ?? {};
      const now = JSON.stringify([volumesAttached, volumesInUse]);
      if (now !== last) changes.notify();
      last = now;
    });
    onAbort(host.signal, unfollow);
  }

  return {
    registerDriver: (plugin, signal) => drivers.register(plugin, signal),
    uids: () => users.uids(),
    restore(found) {
      for (const { volume, uid } of found) {
        if (uid === undefined && users.others(NO_POD, volume).length > 0) continue;
        const use = users.add(uid ?? NO_POD, volume, 'maybe');
        if (volume.kind === 'csi' && volume.mode !== 'inline') users.markInUse(use);
        if (uid === undefined) unstageUnused(deps, use).catch(() => {});
      }
    },
    async prepare(volumes, context) {
      const used = containersOf(context.pod).flatMap(({ container }) => [
        ...(container.volumeMounts ?? []),
        ...(container.volumeDevices ?? []),
      ]);
      const ready = pods.get(context.pod.metadata.uid);
      const due = volumes.filter(({ name }) => used.some((use) => use.name === name) && !ready?.has(name));
      await setUpAll(due, { ...context, changes }, setUp);
    },
    adjustSandbox: ({ metadata }) => ({
      supplementalGroups: volumesOf(metadata.uid).flatMap(({ spec }) => spec.gid ?? []),
    }),
    async adjustContainer({ pod, container, signal }) {
      const { uid } = pod.metadata;
      if (!pods.has(uid)) return undefined;
      const mounted = volumesOf(uid).filter(({ volume }) =>
        container.volumeMounts?.some(({ name }) => name === volume.name),
      );
      for (const ready of mounted) {
        // A container that started without its mount would write to the node's own disk.
        if (await ready.isLost?.(signal)) await setUp(ready.volume, ready.spec, { pod, signal, progress() {} });
      }
      return {
        volumes: Object.fromEntries(
          mounted.map(({ volume, hostPath }) => [volume.name, { hostPath, readOnly: isReadOnly(volume) }]),
        ),
        devices: (container.volumeDevices ?? []).flatMap(({ name, devicePath }) => {
          const ready = pods.get(uid)?.get(name);
          return ready
            ? {
                hostPath: ready.hostPath,
                containerPath: devicePath,
                permissions: isReadOnly(ready.volume) ? 'r' : 'mrw',
              }
            : [];
        }),
        supplementalGroups: volumesOf(uid).flatMap(({ spec }) => spec.gid ?? []),
      };
    },
    async measure(uid, signal) {
      const measured = volumesOf(uid).map(async (ready) => {
        const stats = await ready.measure?.(signal).catch(() => undefined);
        const claim = claimNameOf(ready.pod, ready.volume);
        const pvcRef = claim === undefined ? undefined : { name: claim, namespace: ready.pod.metadata.namespace };
        return stats ? [{ ...stats, name: ready.volume.name, ...(pvcRef && { pvcRef }) }] : [];
      });
      return (await Promise.all(measured)).flat();
    },
    async release(uid, signal) {
      forget(uid);
      await releaseVolumes(deps, uid, signal);
      if (host.state.get(uid)) await host.state.set(uid, undefined);
    },
  };
}
