import {
  messageOf,
  type Container,
  type FieldPath,
  type Pod,
  type PodManifest,
  type Volume,
} from '@podwright/contracts';
import { validateHostPath, volumeKindOf } from '@podwright/machine';
import { containersOf } from '@podwright/pod-model';
import { validateVariable } from '../container/environment';
import { fieldValue, resourceValue } from '../downward';
import { segmentsOf } from '../layout';
import { kernelHostName } from '../sandbox/host-name';
import { word } from '../sandbox/words';
import { filePathSegments } from '../volumes/atomic-writer';
import { projectionOf } from '../volumes/projection';
import { isHugePages, pageSizeFor } from '../volumes/volume-folder';
import type { Checker } from './checker';

/** Runs a check of the setup's own, and reports what it throws at this field. */
type Attempt = (path: FieldPath, check: () => unknown) => void;

/** With 4 KiB pages, as on x86, Linux starts no process with a longer argument or variable. */
const MAX_STRING_BYTES = 128 * 1024;
const ANYWHERE = { nodeName: '', hostIps: [], podIps: [] };

/** Faults that the manifest makes certain, and that no retry can mend. */
export function checkFaults(manifest: PodManifest, checker: Checker): void {
  const pod: Pod = { ...manifest, metadata: { namespace: 'default', uid: '', ...manifest.metadata } };
  const attempt: Attempt = (path, check) => {
    try {
      check();
    } catch (error) {
      checker.fault(path, messageOf(error).replace(/^(spec|metadata)\.\S+: /, ''));
    }
  };
  const containers = containersOf(pod);
  for (const { container, path } of containers) checkContainer(pod, container, path, attempt, checker);
  if (checker.capabilities.podNetwork) checkNames(pod, attempt);
  if (!checker.capabilities.mounts) return;
  const mounted = new Set(containers.flatMap(({ container }) => container.volumeMounts ?? []).map(({ name }) => name));
  pod.spec.volumes?.forEach((volume, index) => {
    const kind = volumeKindOf(volume);
    if (!mounted.has(volume.name) || checker.volumeKinds.includes(kind)) return;
    attempt(['spec', 'volumes', index, kind], () => validateVolume(pod, volume, checker));
  });
}

function checkContainer(pod: Pod, container: Container, at: FieldPath, attempt: Attempt, checker: Checker): void {
  const { capabilities } = checker;
  const checkText = (path: FieldPath, text: string | undefined): void => {
    if (text?.includes('\0')) checker.fault([...at, ...path], 'cannot hold a NUL byte');
    else checkLength(path, text);
  };
  const checkLength = (path: FieldPath, text: string | undefined): void => {
    if (!text || Buffer.byteLength(text) < MAX_STRING_BYTES) return;
    checker.warn([...at, ...path], 'most Linux machines start no process with a value of over 128 KiB. Use a volume');
  };
  for (const field of ['command', 'args'] as const)
    container[field]?.forEach((text, index) => checkText([field, index], text));
  checkText(['workingDir'], container.workingDir);

  const lastIndex = new Map(container.env?.map(({ name }, index) => [name, index]));
  container.env?.forEach(({ name, value, valueFrom }, index) => {
    const path = [...at, 'env', index];
    const { fieldRef, resourceFieldRef: resource } = valueFrom ?? {};
    if (lastIndex.get(name) === index && (value || !valueFrom))
      attempt(path, () => validateVariable(name, value ?? ''));
    checkLength(['env', index], value);
    if (value) return;
    if (fieldRef) attempt([...path, 'valueFrom', 'fieldRef'], () => fieldValue(pod, fieldRef.fieldPath, ANYWHERE));
    if (resource) {
      const containerName = resource.containerName || container.name;
      attempt([...path, 'valueFrom', 'resourceFieldRef'], () => resourceValue(pod, { ...resource, containerName }, {}));
    }
  });

  if (capabilities.mounts) {
    container.volumeMounts?.forEach(({ mountPath, subPath }, index) => {
      checkText(['volumeMounts', index, 'mountPath'], mountPath);
      if (subPath) attempt([...at, 'volumeMounts', index, 'subPath'], () => segmentsOf(subPath, 'it'));
    });
  }
  if (!capabilities.securityContext) return;
  const [own, ofPod] = [container.securityContext, pod.spec.securityContext];
  const fieldOf = (name: 'runAsUser' | 'seccompProfile'): FieldPath => [
    ...(own?.[name] == null ? ['spec'] : at),
    'securityContext',
    name,
  ];
  if ((own?.runAsNonRoot ?? ofPod?.runAsNonRoot) && (own?.runAsUser ?? ofPod?.runAsUser) === 0) {
    checker.fault(fieldOf('runAsUser'), 'is 0, which runAsNonRoot forbids. Change one of the two');
  }
  const seccomp = own?.seccompProfile ?? ofPod?.seccompProfile;
  if (seccomp?.type === 'Localhost') {
    attempt([...fieldOf('seccompProfile'), 'localhostProfile'], () => segmentsOf(seccomp.localhostProfile ?? '', 'it'));
  }
}

function checkNames(pod: Pod, attempt: Attempt): void {
  const { hostNetwork, dnsConfig, setHostnameAsFQDN } = pod.spec;
  // With the shortest domain, so that it fails in any cluster.
  if (!hostNetwork)
    attempt(['spec', setHostnameAsFQDN ? 'setHostnameAsFQDN' : 'hostname'], () => kernelHostName(pod, 'x'));
  const lists = {
    nameservers: dnsConfig?.nameservers,
    searches: dnsConfig?.searches,
    options: dnsConfig?.options?.map(({ name, value }) => name + (value ?? '')),
  };
  for (const [field, texts] of Object.entries(lists)) {
    texts?.forEach((text, index) => attempt(['spec', 'dnsConfig', field, index], () => word(text, 'spec.dnsConfig')));
  }
}

function validateVolume(pod: Pod, volume: Volume, { capabilities, canMount }: Checker): void {
  const medium = volume.emptyDir?.medium ?? '';
  if (volume.hostPath) validateHostPath(volume.hostPath);
  if (isHugePages(medium) && capabilities.hugePages && canMount) pageSizeFor(pod, medium);
  for (const { configMap, secret, downwardAPI } of projectionOf(volume)?.sources ?? []) {
    const source = configMap ?? secret;
    // An optional key that is missing gives no file.
    if (!source?.optional) for (const { path } of source?.items ?? []) filePathSegments(path);
    for (const { path, fieldRef, resourceFieldRef } of downwardAPI?.items ?? []) {
      filePathSegments(path);
      if (resourceFieldRef) resourceValue(pod, resourceFieldRef, {});
      else fieldValue(pod, fieldRef?.fieldPath ?? '');
    }
  }
}
