import type { Address, Pod, PodView } from '@podwright/contracts';
import { containersOf, hasEnded, isConditionTrue } from '@podwright/pod-model';
import type { AddFinding, Named, Resource } from '../resource';

export type Protocol = 'TCP' | 'UDP';

export interface ServicePort {
  name?: string;
  protocol: Protocol;
  port: number;
  targetPort: number | string;
  nodePort?: number;
}

export interface Service extends Named {
  /** `Headless` is `clusterIP: None`. */
  type: 'ClusterIP' | 'NodePort' | 'LoadBalancer' | 'Headless' | 'ExternalName';
  ports: ServicePort[];
  selector: Record<string, string>;
  externalName?: string;
  publishNotReadyAddresses: boolean;
  /** `sessionAffinity: ClientIP`. */
  sticky: boolean;
}

interface ServiceSpec extends Partial<Pick<Service, 'selector' | 'externalName' | 'publishNotReadyAddresses'>> {
  type?: Service['type'];
  clusterIP?: string;
  sessionAffinity?: string;
  ports?: (Partial<Omit<ServicePort, 'protocol'>> & { port: number; protocol?: Protocol | 'SCTP' })[];
}

export const CLUSTER_DOMAIN = 'cluster.local';

export const hasClusterIp = ({ type }: Service): boolean => type !== 'Headless' && type !== 'ExternalName';

/** Gives nothing for one that cannot be used. */
export function readService(
  { metadata: { namespace, name }, spec }: Resource['object'],
  { podNetwork, addFinding }: { podNetwork: boolean; addFinding: AddFinding },
): Service | undefined {
  const { selector = {}, clusterIP, externalName, ports = [], ...rest } = spec as ServiceSpec;
  const type = rest.type === 'ExternalName' || clusterIP !== 'None' ? rest.type || 'ClusterIP' : 'Headless';
  if (type !== 'ExternalName' && Object.keys(selector).length === 0) {
    addFinding('warning', ['spec'], `Service ${name} has no selector and Endpoints are not read, so it is skipped`);
    return undefined;
  }
  if (!podNetwork) {
    const message = "on the host's network, Services have variables and ports on 127.0.0.1, and no names in DNS";
    addFinding('note', [], message);
  } else if (clusterIP && clusterIP !== 'None') {
    addFinding('note', ['spec', 'clusterIP'], "not used. A Service's address is chosen in the runtime's network");
  }
  return {
    namespace,
    name,
    type,
    selector,
    externalName: externalName?.replace(/\.$/, ''),
    publishNotReadyAddresses: rest.publishNotReadyAddresses ?? false,
    sticky: rest.sessionAffinity === 'ClientIP',
    ports: ports.flatMap(({ protocol, targetPort, ...port }, index) => {
      if (protocol !== 'SCTP') return [{ ...port, protocol: protocol || 'TCP', targetPort: targetPort || port.port }];
      addFinding(
        'warning',
        ['spec', 'ports', index, 'protocol'],
        'only TCP and UDP are relayed, so this port is skipped',
      );
      return [];
    }),
  };
}

export function selects({ namespace, selector, type }: Service, { metadata }: Pod): boolean {
  if (type === 'ExternalName' || metadata.namespace !== namespace) return false;
  return Object.entries(selector).every(([key, value]) => metadata.labels?.[key] === value);
}

/** A name may mean another port in each pod, or none. */
export function targetPortOf({ targetPort, protocol }: ServicePort, pod: Pod): number | undefined {
  if (typeof targetPort === 'number') return targetPort;
  return containersOf(pod)
    .flatMap(({ container, role }) => (role === 'init' ? [] : (container.ports ?? [])))
    .find((port) => port.name === targetPort && (port.protocol ?? 'TCP') === protocol)?.containerPort;
}

export interface Endpoint {
  pod: Pod;
  ip: string;
}

/** The pods that get the Service's traffic. `hostIp` is where those on the host's network are reached. */
export function endpointsOf(service: Service, views: PodView[], hostIp: string): Endpoint[] {
  return views.flatMap(({ pod, stage, sandbox }) => {
    const isReady = stage === 'active' && !pod.metadata.deletionTimestamp && isConditionTrue(pod.status, 'Ready');
    const isListed = isReady || (service.publishNotReadyAddresses && !hasEnded(pod.status));
    const ip = sandbox?.hostNetwork ? hostIp : pod.status.podIP;
    return isListed && ip && selects(service, pod) ? [{ pod, ip }] : [];
  });
}

export function targetsOf(port: ServicePort, endpoints: Endpoint[]): Address[] {
  return endpoints.flatMap(({ pod, ip }) => {
    const target = targetPortOf(port, pod);
    return target === undefined ? [] : [{ host: ip, port: target }];
  });
}
