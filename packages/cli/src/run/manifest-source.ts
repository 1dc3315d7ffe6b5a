import { randomUUID } from 'node:crypto';
import type { Plugin, Pod } from '@podwright/contracts';
import type { Manifests } from '@podwright/manifests';
import { formatTimestamp, hasEnded } from '@podwright/pod-model';

export interface ManifestSource extends Plugin {
  pods: Pod[];
  /** Deletes the pods that have not ended, as a cluster would, so that whoever reads them sees why they stop. */
  deletePods: () => void;
}

/** Supplies a run's pods, and the ConfigMaps and Secrets that came with them. */
export function manifestSource(manifests: Manifests): ManifestSource {
  const pods = manifests.pods.map(({ pod }) => freshCopy(pod));
  let deletePods = (): void => {};
  return {
    name: 'manifests',
    pods,
    objects: manifests.objects,
    deletePods: () => deletePods(),
    sources: [
      {
        name: 'run',
        start(feed, host) {
          feed.replace(pods);
          deletePods = () => {
            const deletionTimestamp = formatTimestamp(host.clock.now());
            for (const pod of pods.filter(({ metadata }) => !hasEnded(host.pods.get(metadata.uid)?.pod.status))) {
              feed.put({ ...pod, metadata: { ...pod.metadata, deletionTimestamp } });
            }
          };
        },
      },
    ],
  };
}

/** A runtime knows a pod by its UID, and two runs of one manifest must not meet. What a cluster once noted is dropped. */
function freshCopy({ status, ...pod }: Pod): Pod {
  const { deletionTimestamp, deletionGracePeriodSeconds, creationTimestamp, ...metadata } = pod.metadata;
  return { ...pod, metadata: { ...metadata, uid: randomUUID() } };
}
