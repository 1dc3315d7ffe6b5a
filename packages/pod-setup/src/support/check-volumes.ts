import type { PodManifest, Problem, Volume } from '@podwright/contracts';
import { VOLUME_FOLDERS, volumeKindOf } from '@podwright/machine';
import { containersOf } from '@podwright/pod-model';
import { isHugePages } from '../volumes/volume-folder';
import { fieldsSetIn, type Checker } from './checker';

const BUILT_IN_KINDS = [...Object.keys(VOLUME_FOLDERS), 'hostPath'];
const PROJECTIONS = ['configMap', 'secret', 'downwardAPI', 'serviceAccountToken'];
/** The API server adds this volume to every pod, whether or not it has any use for it. */
const AUTOMOUNTED = /^kube-api-access-/;

export function checkVolumes(pod: PodManifest, checker: Checker): void {
  const volumes = pod.spec.volumes ?? [];
  volumes.forEach((volume, index) => checkVolume(volume, ['spec', 'volumes', index], checker));
  const writable = new Set(volumes.filter(isWritable).map(({ name }) => name));

  for (const { container, path } of containersOf(pod)) {
    container.volumeMounts?.forEach((mount, index) => {
      const at = [...path, 'volumeMounts', index];
      if (!checker.capabilities.mounts) {
        if (AUTOMOUNTED.test(mount.name)) checker.notice(at, 'this runtime cannot mount the service account token');
        else checker.refuse(at, 'this runtime cannot mount volumes. Remove the mount, or use a container runtime');
      } else if (mount.recursiveReadOnly === 'Enabled' && !checker.capabilities.recursiveReadOnly) {
        checker.refuse([...at, 'recursiveReadOnly'], 'this runtime has no recursive read-only mounts. Use IfPossible');
      } else if ((mount.subPath || mount.subPathExpr) && writable.has(mount.name) && !checker.canMount) {
        checker.notice(
          [...at, mount.subPath ? 'subPath' : 'subPathExpr'],
          'without root it is checked but not pinned: a running container could swap it for a link as this one starts',
        );
      }
    });
  }
}

function isWritable(volume: Volume): boolean {
  return !(volume.configMap ?? volume.secret ?? volume.downwardAPI ?? volume.projected);
}

function checkVolume(volume: Volume, at: Problem['path'], checker: Checker): void {
  const kind = volumeKindOf(volume);
  if (checker.volumeKinds.includes(kind)) return;
  if (!BUILT_IN_KINDS.includes(kind)) {
    const known = [...BUILT_IN_KINDS, ...checker.volumeKinds].join(', ');
    return checker.refuse([...at, kind], `this kind of volume is not supported. Use one of ${known}`);
  }
  if (!checker.capabilities.mounts) return;

  const { medium, sizeLimit } = volume.emptyDir ?? {};
  if (medium && isHugePages(medium)) {
    const isPossible = checker.capabilities.hugePages && checker.canMount;
    if (!isPossible) checker.refuse([...at, kind, 'medium'], 'huge pages take root, and a runtime that can limit them');
  } else if (medium && medium !== 'Memory') {
    checker.refuse([...at, kind, 'medium'], 'only the disk, Memory and HugePages are supported');
  } else if (medium && !checker.canMount) {
    checker.notice([...at, kind, 'medium'], 'without root this volume is kept on disk, with no size limit');
  } else if (!medium && sizeLimit) {
    checker.notice([...at, kind, 'sizeLimit'], 'limits on disk use are enforced only by an agent that evicts for them');
  }

  volume.projected?.sources?.forEach((source, index) => {
    for (const field of fieldsSetIn(source)) {
      const path = [...at, kind, 'sources', index, field];
      if (!PROJECTIONS.includes(field)) checker.refuse(path, `not supported. Use one of ${PROJECTIONS.join(', ')}`);
      else if (field === 'serviceAccountToken' && !checker.hasCluster) {
        checker.refuse(path, 'only a cluster issues tokens. Remove this source, or put a token in a Secret');
      }
    }
  });
}
