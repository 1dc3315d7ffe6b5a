import {
  repeat,
  STATS,
  type FieldPath,
  type FsStats,
  type Plugin,
  type Pod,
  type PodManifest,
  type PodStats,
} from '@podwright/contracts';
import { containersOf, parseQuantity, podAmountOf } from '@podwright/pod-model';
import { formatBytes, formatQuantity, ifFresh, MAX_WALK_AGE_MS, sum } from './figures';
import { findStats } from './find-stats';
import {
  evict,
  IMMEDIATE_GRACE_SECONDS,
  isCritical,
  removeDeadContainers,
  type Candidate,
  type Victim,
} from './victims';

const RESOURCE = 'ephemeral-storage';
/** With the two seconds that a summary may take, a pod that is over its limit is found within ten. */
const PERIOD_MS = 8000;

interface StorageInput {
  summary: { pods: PodStats[] };
  pods: Candidate[];
  /** If so, a container's writable layer counts against its pod's total alone. */
  isImageFsSeparate?: boolean;
  /** Milliseconds since the epoch, to tell which figures are stale. */
  now: number;
}

/** The fields that limit what a pod writes to disk. */
function limitsIn(pod: PodManifest): FieldPath[] {
  return [
    ...(pod.spec.volumes ?? []).flatMap(({ emptyDir }, index) =>
      emptyDir?.sizeLimit && !emptyDir.medium ? [['spec', 'volumes', index, 'emptyDir', 'sizeLimit']] : [],
    ),
    ...containersOf(pod).flatMap(({ container, path }) =>
      container.resources?.limits?.[RESOURCE] ? [[...path, 'resources', 'limits', RESOURCE]] : [],
    ),
  ];
}

/** Each limit of the pod, in the order that the kubelet checks them. A part that is missing or stale counts as empty. */
function usageByLimit(
  pod: Pod,
  stats: PodStats,
  { now, isImageFsSeparate }: StorageInput,
): { subject: string; used: number; limit: number; message: string }[] {
  const bytesOf = (figure?: FsStats): number => ifFresh(figure, now, MAX_WALK_AGE_MS)?.usedBytes ?? 0;
  const volumes = (pod.spec.volumes ?? [])
    .filter(({ emptyDir, configMap }) => configMap ?? (emptyDir && !emptyDir.medium))
    .map(({ name, emptyDir }) => {
      const limit = emptyDir?.sizeLimit ?? 0;
      return {
        subject: `Volume ${name}`,
        used: bytesOf(stats.volume?.find((volume) => volume.name === name)),
        limit: parseQuantity(limit),
        message: `Usage of EmptyDir volume "${name}" exceeds the limit "${limit}". `,
      };
    });
  const containers = containersOf(pod).map(({ container: { name, resources } }) => {
    const { logs, rootfs } = stats.containers.find((container) => container.name === name) ?? {};
    const limit = resources?.limits?.[RESOURCE] ?? 0;
    return {
      subject: `Container ${name}`,
      used: bytesOf(logs) + (isImageFsSeparate ? 0 : bytesOf(rootfs)),
      limit: parseQuantity(limit),
      message: `Container ${name} exceeded its local ephemeral storage limit "${limit}". `,
    };
  });
  const limit = podAmountOf(pod, 'limits', RESOURCE);
  const total = {
    subject: 'Its volumes, logs and writable layers',
    used: sum([
      ...volumes.map(({ used }) => used),
      ...stats.containers.flatMap(({ logs, rootfs }) => [logs, rootfs].map(bytesOf)),
    ]),
    limit,
    message: `Pod ephemeral local storage usage exceeds the total limit of containers ${formatQuantity(limit)}. `,
  };
  return [...volumes, total, ...containers].filter((each) => each.limit > 0);
}

/** The pods that are over a limit on disk use, and are not critical. It is pure. */
export function decideStorageEvictions(input: StorageInput): Victim[] {
  const statsByUid = new Map(input.summary.pods.map((stats) => [stats.podRef.uid, stats]));
  return input.pods.flatMap((candidate) => {
    const { pod } = candidate;
    const stats = isCritical(candidate) ? undefined : statsByUid.get(pod.metadata.uid);
    const over = stats && usageByLimit(pod, stats, input).find(({ used, limit }) => used > limit);
    if (!over) return [];
    return {
      pod,
      eviction: { reason: 'Evicted', message: over.message, graceSeconds: IMMEDIATE_GRACE_SECONDS },
      explanation: `${over.subject} used ${formatBytes(over.used)}, with a limit of ${formatBytes(over.limit)}.`,
    };
  });
}

/** Evicts a pod that outgrows an `emptyDir`'s `sizeLimit` or its `ephemeral-storage` limits. No other pod is measured. */
export function storageLimits(): Plugin {
  let isOff = false;
  let rounds: Promise<void> | undefined;
  return {
    name: 'storage-limits',
    wants: [STATS],
    steps: [{ honours: (pod) => (isOff ? [] : limitsIn(pod)) }],
    start(host) {
      const stats = findStats(host, 'Eviction for limits on disk use');
      isOff = !stats;
      if (!stats) return;
      const { signal } = host;
      const stopping = new Set<string>();
      const limited = (): Candidate[] =>
        host.pods
          .list()
          .filter((view) => view.stage !== 'finished' && !stopping.has(view.pod.metadata.uid) && !isCritical(view))
          .filter(({ pod }) => limitsIn(pod).length > 0);

      async function stop(victim: Victim): Promise<void> {
        const { uid } = victim.pod.metadata;
        stopping.add(uid);
        await evict(host, victim);
        await removeDeadContainers(host, (each) => each === uid);
        stopping.delete(uid);
      }

      rounds = repeat(host, { what: 'Checking limits on disk use', periodMs: PERIOD_MS }, async () => {
        const pods = limited().map(({ pod }) => pod.metadata.uid);
        if (pods.length === 0) return;
        const [summary, { nodeFs, imageFs, isImageFsSeparate }] = await Promise.all([
          stats.summary({ pods, maxAgeMs: Infinity, maxDiskAgeMs: PERIOD_MS / 2, signal }),
          stats.fileSystems(signal),
        ]);
        // While it is not known where layers are, they do not count against a container.
        const input = { summary, isImageFsSeparate: isImageFsSeparate || !nodeFs || !imageFs, now: host.clock.now() };
        for (const victim of decideStorageEvictions({ ...input, pods: limited() })) void stop(victim);
      });
    },
    stop: () => rounds,
  };
}
