import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import {
  hasCode,
  messageOf,
  onAbort,
  PodwrightError,
  type Pod,
  type PodStep,
  type PrepareContext,
  type PreparedVolume,
  type Volume,
} from '@podwright/contracts';
import { applyFsGroup, checkHostPath, makePrivateFolder, pluginVolumeFolder, volumeKindOf } from '@podwright/machine';
import type { SetupDeps } from '../deps';
import { createQueue, mapLimited } from '../pacing';
import { removeVolumes } from '../removal';
import { createProjectedVolume, type ProjectedVolume } from './projected-volume';
import { projectionOf } from './projection';
import { makeEmptyDir } from './volume-folder';
import { usedVolumeNames } from './volume-mounts';

const REPORT_WAITING_AFTER_MS = 1000;
const MAX_FAILURES_NAMED = 10;

interface PodVolumes {
  ready: Map<string, PreparedVolume>;
  /** Sets up those that a container uses and that are not ready yet. */
  setUp(context: PrepareContext<SetupDeps>): Promise<void>;
  /** Stops keeping them current, and leaves them as they are. */
  stop(): Promise<void>;
}

/** Sets up the built-in kinds of volume, and those of plugins' `volumeKinds`. */
export function volumeStep(deps: SetupDeps): PodStep<SetupDeps> {
  const pods = new Map<string, PodVolumes>();
  onAbort(deps.signal, () => pods.forEach((volumes) => void volumes.stop()));
  return {
    async prepare(context) {
      const { uid } = context.pod.metadata;
      if (!deps.runtime.capabilities.mounts) return;
      deps.signal.throwIfAborted();
      if (!pods.has(uid)) pods.set(uid, createPodVolumes(deps, context.pod));
      await pods.get(uid)!.setUp(context);
    },
    adjustContainer: ({ pod }) => ({ volumes: Object.fromEntries(pods.get(pod.metadata.uid)?.ready ?? []) }),
    async release(uid, signal) {
      await pods.get(uid)?.stop();
      pods.delete(uid);
      await removeVolumes(deps, uid, signal);
    },
  };
}

function createPodVolumes(deps: SetupDeps, first: Pod): PodVolumes {
  let pod = first;
  const ready = new Map<string, PreparedVolume>();
  const projected = new Map<string, ProjectedVolume>();
  const lifetime = new AbortController();
  const writes = createQueue();

  async function setUpOne(volume: Volume, signal: AbortSignal): Promise<PreparedVolume> {
    signal.throwIfAborted();
    if (Object.hasOwn(deps.volumeKinds, volumeKindOf(volume))) return setUpByPlugin(deps, pod, volume, signal);
    if (volume.hostPath) return { hostPath: await checkHostPath(volume.hostPath, signal) };
    const projection = projectionOf(volume);
    if (!projection) return { hostPath: await makeEmptyDir(deps, pod, volume, signal) };
    if (!projected.has(volume.name)) {
      const options = { volume, projection, pod: () => pod, writes, lifetime: lifetime.signal };
      projected.set(volume.name, createProjectedVolume(deps, options));
    }
    return { hostPath: await projected.get(volume.name)!.setUp(signal), readOnly: true };
  }

  return {
    ready,
    async setUp({ pod: latest, signal, reportWaiting }) {
      const isChanged = latest !== pod && metadataOf(latest) !== metadataOf(pod);
      pod = latest;
      if (isChanged) for (const volume of projected.values()) volume.metadataChanged();

      const wanted = volumesInUse(deps, pod).filter(({ name }) => !ready.has(name));
      const failures = new Map<Volume, unknown>();
      const slow = new Set<Volume>();
      const report = (): void => reportWaiting(`Waiting for ${[...slow].map(describeVolume).join(', ')}`);
      await mapLimited(wanted, async (volume) => {
        const cancel = deps.clock.after(REPORT_WAITING_AFTER_MS, () => (slow.add(volume), report()));
        await setUpOne(volume, signal).then(
          (prepared) => ready.set(volume.name, prepared),
          (error: unknown) => failures.set(volume, error),
        );
        cancel();
        if (slow.delete(volume) && slow.size > 0) report();
      });
      signal.throwIfAborted();
      if (failures.size > 0)
        throw setUpError(
          wanted.filter((volume) => failures.has(volume)),
          failures,
        );
    },
    async stop() {
      lifetime.abort();
      await Promise.all([...projected.values()].map((volume) => volume.settled()));
    },
  };
}

/** Those that a container uses, unless a plugin's step sets them up. */
function volumesInUse(deps: SetupDeps, pod: Pod): Volume[] {
  const used = usedVolumeNames(pod);
  return (pod.spec.volumes ?? []).filter(
    (volume, index) => used.has(volume.name) && !deps.isHonoured(pod, ['spec', 'volumes', index, volumeKindOf(volume)]),
  );
}

async function setUpByPlugin(deps: SetupDeps, pod: Pod, volume: Volume, signal: AbortSignal): Promise<PreparedVolume> {
  const kind = volumeKindOf(volume);
  const directory = deps.layout.volume(pod.metadata.uid, pluginVolumeFolder(kind), volume.name);
  await makePrivateFolder(dirname(directory));
  // With `recursive`, Node would look at what is mounted there, which may hang.
  await mkdir(directory, { mode: 0o755 }).catch((error: unknown) => {
    if (!hasCode(error, 'EEXIST')) throw error;
  });
  const prepared = await deps.volumeKinds[kind]!.setUp(volume, { pod, directory, signal });
  if (prepared.readOnly) return prepared;
  // As on the kubelet, a file system that refuses, such as NFS with `root_squash`, does not keep the pod from starting.
  await applyFsGroup(prepared.hostPath, pod.spec.securityContext ?? {}, signal).catch((error: unknown) => {
    signal.throwIfAborted();
    // Without root it is expected, and `checkSupport` has given a notice.
    if (!deps.canMount) return;
    const message = `fsGroup cannot be applied to volume "${volume.name}": ${messageOf(error)}`;
    deps.recordEvent(pod, { type: 'Warning', reason: 'FailedMount', message });
  });
  return prepared;
}

function describeVolume({ name, hostPath }: Volume): string {
  return `volume "${name}"${hostPath ? ` (the file system of ${hostPath.path} does not answer)` : ''}`;
}

function setUpError(failed: Volume[], causes: Map<Volume, unknown>): PodwrightError {
  const cause = causes.get(failed[0]!);
  const messages = failed
    .slice(0, MAX_FAILURES_NAMED)
    .map((volume) => `MountVolume.SetUp failed for volume "${volume.name}": ${messageOf(causes.get(volume))}`);
  return new PodwrightError(cause instanceof PodwrightError ? cause.code : 'operation-failed', messages.join('; '), {
    cause,
  });
}

function metadataOf({ metadata }: Pod): string {
  return JSON.stringify([metadata.labels, metadata.annotations]);
}
