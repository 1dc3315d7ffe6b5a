import { container, initContainer, restartPolicy } from './container';
import { dnsLabel, dnsSubdomain, ipAddress, qualifiedName, searchDomain } from './formats';
import { resourceList, resources } from './resources';
import { schedulingFields } from './scheduling';
import { podSecurity } from './security';
import { anyMap, choice, nonEmpty, flag, INT64_MAX, integer, text, textAs } from './shapes';
import { atMost, exactlyOne, list, object, required, uniqueBy, type ObjectOf } from './structures';
import { volume } from './volumes';

const subdomain = textAs(dnsSubdomain);

const dnsConfig = object({
  nameservers: list(required(textAs(ipAddress)), atMost(3)),
  searches: list(required(textAs(searchDomain)), atMost(32), (searches, field) => {
    if (searches.join(' ').length > 2048) field.invalid('are longer than 2,048 characters in all', 'Remove some.');
  }),
  options: list(object({ name: required(text), value: text })),
});

const resourceClaim = object(
  {
    name: required(textAs(dnsLabel)),
    resourceClaimName: nonEmpty(subdomain),
    resourceClaimTemplateName: nonEmpty(subdomain),
  },
  exactlyOne('source', ['resourceClaimName', 'resourceClaimTemplateName']),
);

export const specFields = {
  containers: required(list(container)),
  initContainers: list(initContainer),
  ephemeralContainers: list(anyMap, ({ length }, field) => {
    if (length > 0) field.forbid('can only be added to a pod that is running, as by kubectl debug');
  }),
  volumes: list(volume, uniqueBy('name')),
  restartPolicy,
  terminationGracePeriodSeconds: integer(-INT64_MAX, INT64_MAX),
  activeDeadlineSeconds: integer(1),
  readinessGates: list(object({ conditionType: required(textAs(qualifiedName)) })),
  os: object({ name: required(choice('linux', 'windows')) }),
  runtimeClassName: nonEmpty(subdomain),
  serviceAccountName: subdomain,
  serviceAccount: subdomain,
  automountServiceAccountToken: flag,
  imagePullSecrets: list(object({ name: text })),
  enableServiceLinks: flag,
  securityContext: podSecurity,
  resources,
  resourceClaims: list(resourceClaim, uniqueBy('name')),
  overhead: resourceList,
  hostNetwork: flag,
  hostPID: flag,
  hostIPC: flag,
  hostUsers: flag,
  shareProcessNamespace: flag,
  hostname: textAs(dnsLabel),
  hostnameOverride: subdomain,
  subdomain: textAs(dnsLabel),
  setHostnameAsFQDN: flag,
  hostAliases: list(object({ ip: required(textAs(ipAddress)), hostnames: list(required(subdomain)) })),
  dnsPolicy: choice('ClusterFirst', 'ClusterFirstWithHostNet', 'Default', 'None'),
  dnsConfig,
  ...schedulingFields,
};

export type SpecFields = ObjectOf<typeof specFields>;
