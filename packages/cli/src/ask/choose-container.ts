import { PodwrightError, type Pod } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';

/** The one asked for, or else kubectl's default: the one that the pod's annotation names, or its first. */
export function chooseContainer(pod: Pod, wanted: string | undefined): string {
  const names = containersOf(pod).map(({ container }) => container.name);
  if (wanted === undefined) {
    const preferred = pod.metadata.annotations?.['kubectl.kubernetes.io/default-container'];
    return names.find((name) => name === preferred) ?? pod.spec.containers[0]!.name;
  }
  if (names.includes(wanted)) return wanted;
  const message = `Pod ${pod.metadata.name} has no container ${wanted}. It has: ${names.join(', ')}.`;
  throw new PodwrightError('not-found', message);
}
