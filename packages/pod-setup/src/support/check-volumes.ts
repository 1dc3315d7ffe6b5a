import type { PodManifest, Problem, Volume } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import { BUILT_IN_KINDS, kindOf } from '../volumes/kinds';
import { fieldsSetIn, type Findings } from './findings';

const PROJECTIONS = ['configMap', 'secret', 'downwardAPI', 'serviceAccountToken'];
/** The API server adds this volume to every pod, whether or not it has any use for it. */
const AUTOMOUNTED = /^kube-api-access-/;

export function checkVolumes(pod: PodManifest, findings: Findings): void {
  const volumes = pod.spec.volumes ?? [];
  volumes.forEach((volume, index) => checkVolume(volume, ['spec', 'volumes', index], findings));
  const writable = new Set(volumes.filter(isWritable).map(({ name }) => name));

  for (const { container, path } of containersOf(pod)) {
    container.volumeMounts?.forEach((mount, index) => {
      const at = [...path, 'volumeMounts', index];
      if (!findings.capabilities.mounts) {
        if (AUTOMOUNTED.test(mount.name)) findings.notice(at, 'this runtime cannot mount the service account token');
        else findings.refuse(at, 'this runtime cannot mount volumes. Remove the mount, or use a container runtime');
      } else if (mount.recursiveReadOnly === 'Enabled') {
        findings.refuse([...at, 'recursiveReadOnly'], 'recursive read-only mounts are not supported. Use IfPossible');
      } else if ((mount.subPath || mount.subPathExpr) && writable.has(mount.name) && !findings.canMount) {
        findings.notice(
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

function checkVolume(volume: Volume, at: Problem['path'], findings: Findings): void {
  const kind = kindOf(volume);
  if (findings.volumeKinds.includes(kind)) return;
  if (!BUILT_IN_KINDS.includes(kind)) {
    const known = [...BUILT_IN_KINDS, ...findings.volumeKinds].join(', ');
    return findings.refuse([...at, kind], `this kind of volume is not supported. Use one of ${known}`);
  }
  if (!findings.capabilities.mounts) return;

  const { medium, sizeLimit } = volume.emptyDir ?? {};
  if (medium && medium !== 'Memory') {
    findings.refuse([...at, kind, 'medium'], 'only the disk and Memory are supported');
  } else if (medium && !findings.canMount) {
    findings.notice([...at, kind, 'medium'], 'without root this volume is kept on disk, with no size limit');
  } else if (!medium && sizeLimit) {
    findings.notice([...at, kind, 'sizeLimit'], 'pods are not evicted, so limits on disk use are not enforced');
  }

  volume.projected?.sources?.forEach((source, index) => {
    for (const field of fieldsSetIn(source)) {
      const path = [...at, kind, 'sources', index, field];
      if (!PROJECTIONS.includes(field)) findings.refuse(path, `not supported. Use one of ${PROJECTIONS.join(', ')}`);
      else if (field === 'serviceAccountToken' && !findings.hasCluster) {
        findings.refuse(path, 'only a cluster issues tokens. Remove this source, or put a token in a Secret');
      }
    }
  });
}
