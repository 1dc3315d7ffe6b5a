import { setMaxListeners } from 'node:events';
import {
  CLUSTER_NODE,
  messageOf,
  onAbort,
  retryDelay,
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
import { createChanges } from './changes';
import { claimNameOf, isReadOnly, resolveVolume } from './claims';
import { createDrivers, type Drivers } from './csi/drivers';
import { setUpCsiVolume, type CsiDeps } from './csi/set-up';
import { NotYet, stepFailed, type MountedVolume, type SetUpContext, type StorageDeps } from './deps';
import { setUpHostVolume } from './host-volumes';
import type { NodeVolume } from './layout';
import { isDisconnected } from './mount-points';
import { releaseVolumes, unstageUnused } from './release';
import { createVolumeUsers, NO_POD } from './volume-users';

/** A pod that waits for less than this, as most do, gets no message and no event about it. */
const QUIET_MS = 1000;
/** A node may not watch claims, so one that is not bound yet is asked for again. */
const LONGEST_CLAIM_RETRY_MS = 2000;
const LONGEST_MOUNT_RETRY_MS = 60_000;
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
  isCsi: boolean;
  gid?: number;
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

  async function setUp(volume: Volume, context: SetUpContext, onResolved?: () => void): Promise<void> {
    const { pod, signal, progress } = context;
    const { uid } = pod.metadata;
    const spec = await resolveVolume(host, pod, volume, signal);
    onResolved?.();
    const { csi } = spec.source;
    const mounted = await (csi ? setUpCsiVolume(deps, spec, csi, context) : setUpHostVolume(deps, spec, context));

    // A walk may take hours, so it is not repeated for a pod that the agent adopts.
    const owned = (): string[] => (host.state.get(uid) as string[] | undefined) ?? [];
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
    const ready = { ...mounted, pod, volume, isCsi: Boolean(csi), gid: spec.gid, lifetime: new AbortController() };
    pods.get(uid)?.get(volume.name)?.lifetime.abort();
    pods.set(uid, (pods.get(uid) ?? new Map<string, PodVolume>()).set(volume.name, ready));
    if (ready.refresh) keepRefreshed(ready).catch(() => {});
  }

  async function keepRefreshed(ready: PodVolume): Promise<never> {
    const { signal } = ready.lifetime;
    for (;;) {
      await sleep(clock, REFRESH_MS, signal);
      await ready.refresh?.(signal).catch((error: unknown) => signal.aborted || warn(ready.pod, messageOf(error)));
    }
  }

  const warn = (pod: Pod, message: string, reason = 'FailedMount'): void =>
    host.recordEvent(pod, { type: 'Warning', reason, message });

  /** Each volume is tried on its own, so one that fails or hangs does not hide why another waits. */
  async function keepSettingUp(volume: Volume, context: SetUpContext): Promise<void> {
    const began = clock.monotonic();
    let lastError: string | undefined;
    for (let failures = 1; ; failures++) {
      const changed = changes.mark();
      let longestMs = LONGEST_CLAIM_RETRY_MS;
      // The last error says more than the step that is being tried again.
      const progress = (message: string): void => context.progress(lastError ?? message);
      try {
        return await setUp(volume, { ...context, progress }, () => (longestMs = LONGEST_MOUNT_RETRY_MS));
      } catch (error) {
        context.signal.throwIfAborted();
        context.progress(messageOf(error));
        lastError = error instanceof NotYet ? undefined : messageOf(error);
        if (lastError && clock.monotonic() - began >= QUIET_MS) {
          const isBlock = containersOf(context.pod).some(({ container }) =>
            container.volumeDevices?.some(({ name }) => name === volume.name),
          );
          warn(context.pod, lastError, isBlock ? 'FailedMapVolume' : undefined);
        }
        await changed(context.signal, retryDelay(failures, longestMs));
      }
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
      options.onInUse([]);
      for (const { volume, uid } of found) {
        if (uid === undefined && users.others(NO_POD, volume).length > 0) continue;
        const use = users.add(uid ?? NO_POD, volume, 'maybe');
        if (volume.kind === 'csi' && volume.mode !== 'inline') users.markInUse(use);
        if (uid === undefined) unstageUnused(deps, use).catch(() => {});
      }
    },
    async prepare(volumes, { pod, signal, reportWaiting }) {
      const used = containersOf(pod).flatMap(({ container }) => [
        ...(container.volumeMounts ?? []),
        ...(container.volumeDevices ?? []),
      ]);
      const due = volumes.filter(
        ({ name }) => used.some((use) => use.name === name) && !pods.get(pod.metadata.uid)?.has(name),
      );
      setMaxListeners(0, signal);
      const waits = new Map<string, string>();
      let isQuiet = true;
      const report = (): void => {
        if (!isQuiet && waits.size > 0) reportWaiting([...waits.values()].join('; '));
      };
      const cancel = clock.after(QUIET_MS, () => {
        isQuiet = false;
        report();
      });
      await Promise.allSettled(
        due.map(async (volume) => {
          const progress = (message: string): void => {
            waits.set(volume.name, message);
            report();
          };
          progress(`Waiting for the API server to say what the volume "${volume.name}" is`);
          await keepSettingUp(volume, { pod, signal, progress });
          waits.delete(volume.name);
          report();
        }),
      );
      cancel();
      signal.throwIfAborted();
    },
    adjustSandbox: ({ metadata }) => ({ supplementalGroups: volumesOf(metadata.uid).flatMap(({ gid }) => gid ?? []) }),
    async adjustContainer({ pod, container, signal }) {
      const { uid } = pod.metadata;
      if (!pods.has(uid)) return undefined;
      const mounted = volumesOf(uid).filter(({ volume }) =>
        container.volumeMounts?.some(({ name }) => name === volume.name),
      );
      for (const { volume, hostPath, isCsi } of mounted) {
        if (isCsi && (await isDisconnected(machine, hostPath, signal)))
          await setUp(volume, { pod, signal, progress() {} });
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
        supplementalGroups: volumesOf(uid).flatMap(({ gid }) => gid ?? []),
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
    },
  };
}
