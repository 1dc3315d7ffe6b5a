import { PodwrightError, type Pod } from '@podwright/contracts';
import { word } from './words';

const MAX_LABEL = 63;
const MAX_KERNEL_NAME = 64;

/** The names that the pod knows itself by: the qualified one first, if it has a subdomain. */
export function hostNamesOf({ metadata, spec }: Pod, clusterDomain: string = 'cluster.local'): string[] {
  if (spec.hostnameOverride) return [word(spec.hostnameOverride, 'spec.hostnameOverride')];
  const whole = word(spec.hostname || metadata.name, spec.hostname ? 'spec.hostname' : 'metadata.name');
  const short = whole.length > MAX_LABEL ? whole.slice(0, MAX_LABEL).replace(/[-.]+$/, '') : whole;
  if (!spec.subdomain) return [short];
  return [word(`${short}.${spec.subdomain}.${metadata.namespace}.svc.${clusterDomain}`, 'spec.subdomain'), short];
}

/** What `hostname` prints in the pod. */
export function kernelHostName(pod: Pod, clusterDomain: string | undefined): string {
  const name = hostNamesOf(pod, clusterDomain).at(pod.spec.setHostnameAsFQDN ? 0 : -1)!;
  if (name.length <= MAX_KERNEL_NAME) return name;
  const fault = `${name} is longer than the ${MAX_KERNEL_NAME} characters of a host name`;
  throw new PodwrightError('invalid-manifest', `spec.setHostnameAsFQDN: ${fault}. Shorten hostname or subdomain`);
}
