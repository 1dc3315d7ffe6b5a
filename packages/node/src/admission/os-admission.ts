import type { Plugin, Pod, Rejection } from '@podwright/contracts';

/** Rejects a pod that is meant for another operating system than `os`, which is that of the node's containers. */
export function osAdmission({ os = 'linux' }: { os?: string } = {}): Plugin {
  return { name: 'os-admission', admit: (soFar, { pod }) => soFar ?? checkOs(pod, os) };
}

function checkOs({ metadata, spec }: Pod, os: string): Rejection | undefined {
  if ((metadata.labels?.['kubernetes.io/os'] ?? os) !== os) {
    return {
      reason: 'PodOSSelectorNodeLabelDoesNotMatch',
      message: "Failed to admit pod as the `kubernetes.io/os` label doesn't match node label",
    };
  }
  if ((spec.os?.name ?? os) !== os) {
    return { reason: 'PodOSNotSupported', message: "Failed to admit pod as the OS field doesn't match node OS" };
  }
  return undefined;
}
