import { claimSpec } from './external-volumes';
import { dnsLabel, dnsSubdomain, portName } from './formats';
import { labels } from './metadata';
import { anyMap, checkFormat, choice, flag, integer, numberOr, text, textAs } from './shapes';
import { list, object, required, texts, uniqueBy, type Rule } from './structures';
import { typeFields } from './workloads';

/** Zero means "not set". */
const optionalPort = integer(0, 65535);

const servicePort = object({
  name: textAs(dnsLabel),
  protocol: choice('TCP', 'UDP', 'SCTP'),
  appProtocol: text,
  port: required(integer(1, 65535)),
  targetPort: numberOr(optionalPort, textAs(portName)),
  nodePort: optionalPort,
});

const distinctPorts: Rule<{ port?: number; protocol?: string }[]> = (ports, field) => {
  const keys = ports.map(({ port, protocol }) => `${port}/${protocol || 'TCP'}`);
  keys.forEach((key, index) => {
    if (keys.indexOf(key) < index) field.at(index, 'port').error('duplicate', `${key} is listed twice`, 'Remove one.');
  });
};

const serviceSpec = object(
  {
    type: choice('ClusterIP', 'NodePort', 'LoadBalancer', 'ExternalName'),
    selector: labels,
    ports: list(servicePort, uniqueBy('name'), distinctPorts),
    clusterIP: text,
    clusterIPs: texts,
    externalName: textAs((name) => dnsSubdomain(name.replace(/\.$/, ''))),
    publishNotReadyAddresses: flag,
    sessionAffinity: choice('None', 'ClientIP'),
    sessionAffinityConfig: anyMap,
    externalIPs: texts,
    externalTrafficPolicy: text,
    internalTrafficPolicy: text,
    trafficDistribution: text,
    healthCheckNodePort: optionalPort,
    allocateLoadBalancerNodePorts: flag,
    loadBalancerIP: text,
    loadBalancerClass: text,
    loadBalancerSourceRanges: texts,
    ipFamilies: texts,
    ipFamilyPolicy: text,
  },
  ({ type, externalName, clusterIP, ports = [] }, field) => {
    if (type === 'ExternalName') return externalName ? undefined : field.at('externalName').missing();
    if (clusterIP !== 'None' && ports.length === 0) field.at('ports').missing();
  },
);

export const service = object({ ...typeFields, spec: required(serviceSpec), status: anyMap }, ({ metadata }, field) => {
  if (metadata?.name) checkFormat(metadata.name, field.at('metadata', 'name'), dnsLabel);
});

export const persistentVolumeClaim = object({ ...typeFields, spec: required(claimSpec), status: anyMap });
