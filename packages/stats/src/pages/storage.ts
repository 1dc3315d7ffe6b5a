import type { MetricFamily, VolumeStats } from '@podwright/contracts';
import { volumeKindOf } from '@podwright/machine';
import { parseQuantity } from '@podwright/pod-model';
import type { PodSample } from '../pod-meter';
import { ephemeralStorageOf } from '../summary';
import { familiesOf, type Subject } from './series';

/** Once for each claim, however many pods mount it. */
function claimFamilies(pods: PodSample[]): MetricFamily[] {
  const claims = new Map<string, VolumeStats & Subject>();
  for (const volume of pods.flatMap(({ otherVolumes }) => otherVolumes?.volumes ?? [])) {
    if (!volume.pvcRef) continue;
    const { namespace, name } = volume.pvcRef;
    claims.set(`${namespace}/${name}`, { ...volume, labels: { namespace, persistentvolumeclaim: name } });
  }
  return familiesOf(
    [...claims.values()],
    [
      ['kubelet_volume_stats_capacity_bytes', "The size of a claim's volume.", (claim) => claim.capacityBytes],
      ['kubelet_volume_stats_available_bytes', 'What is free of it.', (claim) => claim.availableBytes],
      ['kubelet_volume_stats_used_bytes', 'What is used of it.', (claim) => claim.usedBytes],
      ['kubelet_volume_stats_inodes', "The inodes of a claim's volume.", (claim) => claim.inodes],
      ['kubelet_volume_stats_inodes_free', 'Those that are free.', (claim) => claim.inodesFree],
      ['kubelet_volume_stats_inodes_used', 'Those that are used.', (claim) => claim.inodesUsed],
    ],
  );
}

function ephemeralFamilies(samples: PodSample[]): MetricFamily[] {
  const pods = samples.map((sample) => {
    const { namespace, name } = sample.pod.metadata;
    return { sample, total: ephemeralStorageOf(sample), labels: { namespace, pod: name } };
  });
  const containers = pods.flatMap(({ sample, labels }) =>
    sample.containers.map(({ name, layer, logs }) => ({ layer, logs, labels: { ...labels, container: name } })),
  );
  const emptyDirs = pods.flatMap(({ sample, labels }) =>
    (sample.pod.spec.volumes ?? [])
      .filter((volume) => volumeKindOf(volume) === 'emptyDir')
      .map(({ name, emptyDir }) => ({
        used: sample.localVolumes.get(name)?.usedBytes,
        limit: emptyDir?.sizeLimit ? parseQuantity(emptyDir.sizeLimit) : undefined,
        labels: { ...labels, volume: name, medium: emptyDir?.medium ?? '' },
      })),
  );
  return [
    ...familiesOf(pods, [
      [
        'podwright_pod_ephemeral_storage_used_bytes',
        'Ephemeral storage that a pod uses.',
        ({ total }) => total?.usedBytes,
      ],
      ['podwright_pod_ephemeral_storage_inodes_used', 'Its inodes.', ({ total }) => total?.inodesUsed],
    ]),
    ...familiesOf(containers, [
      [
        'podwright_container_rootfs_used_bytes',
        "The size of a container's writable layer.",
        ({ layer }) => layer?.usedBytes,
      ],
      ['podwright_container_logs_used_bytes', "The size of a container's logs.", ({ logs }) => logs?.usedBytes],
    ]),
    ...familiesOf(emptyDirs, [
      ['podwright_emptydir_used_bytes', 'What an emptyDir holds.', ({ used }) => used],
      ['podwright_emptydir_limit_bytes', 'The sizeLimit of an emptyDir.', ({ limit }) => limit],
    ]),
  ];
}

/** What is added to `/metrics`. */
export function storageFamilies(pods: PodSample[]): MetricFamily[] {
  return [...claimFamilies(pods), ...ephemeralFamilies(pods)];
}
