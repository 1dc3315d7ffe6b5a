import { setMaxListeners } from 'node:events';
import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, PodwrightError, type Pod, type Volume } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import { makePrivateFolder } from '../machine/files';
import type { Workshop } from '../workshop';
import { checkHostPath } from './host-path';
import { kindOf, pluginFolder } from './kinds';
import { createProjectedVolume, type ProjectedVolume } from './projected-volume';
import { projectionOf } from './projection';
import { makeEmptyDir } from './volume-folder';

export interface ReadyVolume {
  hostPath: string;
  readOnly?: boolean;
  /** The agent writes it, and no container can. */
  isProjected?: boolean;
}

export interface PodVolumes {
  /** Sets up, all at once, those that a container mounts and that are not ready yet. */
  setUp(pod: Pod, signal: AbortSignal): Promise<void>;
  get(name: string): ReadyVolume | undefined;
  /** Stops keeping them current, and leaves them as they are. */
  stop(): Promise<void>;
}

export function createPodVolumes(workshop: Workshop, first: Pod): PodVolumes {
  let pod = first;
  const ready = new Map<string, ReadyVolume>();
  const projected = new Map<string, ProjectedVolume>();
  const controller = new AbortController();
  const lifetime = controller.signal;
  setMaxListeners(0, lifetime);

  async function make(volume: Volume, signal: AbortSignal): Promise<ReadyVolume> {
    const { name, hostPath } = volume;
    const kind = kindOf(volume);
    if (Object.hasOwn(workshop.volumeKinds, kind)) {
      const directory = workshop.layout.volume(pod.metadata.uid, pluginFolder(kind), name);
      await makePrivateFolder(dirname(directory));
      await mkdir(directory, { recursive: true, mode: 0o755 });
      return workshop.volumeKinds[kind]!.setUp(volume, { pod, directory, signal });
    }
    if (hostPath) return { hostPath: await checkHostPath(hostPath) };
    const projection = projectionOf(volume);
    if (!projection) return { hostPath: await makeEmptyDir(workshop, pod, volume, signal) };
    if (!projected.has(name)) {
      projected.set(name, createProjectedVolume(workshop, { volume, projection, pod: () => pod, lifetime }));
    }
    return { hostPath: await projected.get(name)!.setUp(signal), readOnly: true, isProjected: true };
  }

  return {
    async setUp(latest, signal) {
      const isChanged = metadataOf(latest) !== metadataOf(pod);
      pod = latest;
      if (isChanged) for (const volume of projected.values()) volume.metadataChanged();

      const mounts = containersOf(pod).flatMap(({ container }) => container.volumeMounts ?? []);
      const mounted = new Set(mounts.map(({ name }) => name));
      const wanted = (pod.spec.volumes ?? []).filter(({ name }) => mounted.has(name) && !ready.has(name));
      const outcomes = await Promise.allSettled(
        wanted.map(async (volume) => ready.set(volume.name, await make(volume, signal))),
      );
      signal.throwIfAborted();
      const failures = outcomes.flatMap((outcome, index) =>
        outcome.status === 'rejected' ? [{ name: wanted[index]!.name, cause: outcome.reason as unknown }] : [],
      );
      if (failures[0]) {
        const { cause } = failures[0];
        const messages = failures.map(
          (each) => `MountVolume.SetUp failed for volume "${each.name}": ${messageOf(each.cause)}`,
        );
        throw new PodwrightError(
          cause instanceof PodwrightError ? cause.code : 'operation-failed',
          messages.join('; '),
          { cause },
        );
      }
    },
    get: (name) => ready.get(name),
    async stop() {
      controller.abort();
      await Promise.all([...projected.values()].map((volume) => volume.settled()));
    },
  };
}

function metadataOf({ metadata }: Pod): string {
  return JSON.stringify([metadata.labels, metadata.annotations]);
}
