import { isIPv6 } from 'node:net';
import { withDeadline, type Pod, type Service } from '@podwright/contracts';
import { FILE_SOURCE, SOURCE_ANNOTATION } from '@podwright/pod-model';
import type { SetupDeps } from '../deps';

const STATIC_POD_TIMEOUT_MS = 500;

const upper = (name: string): string => name.toUpperCase().replaceAll('-', '_');

/** A static pod starts without them if it must: it may be the API server that they would come from. */
export async function servicesFor({ objects, clock }: SetupDeps, pod: Pod, signal: AbortSignal): Promise<Service[]> {
  const list = async (inner: AbortSignal): Promise<Service[]> => (await objects?.services?.(pod, inner)) ?? [];
  // A pod that forges the annotation only loses variables of its own.
  if (pod.metadata.annotations?.[SOURCE_ANNOTATION] !== FILE_SOURCE) return list(signal);
  return withDeadline({ clock, ms: STATIC_POD_TIMEOUT_MS, signal, what: 'Listing Services' }, list).catch(() => []);
}

/** The API server's address always, and those of the namespace's Services if the pod wants them. */
export function serviceVariables({ metadata, spec }: Pod, services: Service[]): Map<string, string> {
  const namespaceOf = (service: Service): string => service.metadata.namespace ?? 'default';
  const api = services.filter(
    (service) => service.metadata.name === 'kubernetes' && namespaceOf(service) === 'default',
  );
  const linked = services.filter(
    (service) => spec.enableServiceLinks !== false && namespaceOf(service) === metadata.namespace,
  );
  const addressed = [...api, ...linked].filter(({ spec: { clusterIP } }) => clusterIP && clusterIP !== 'None');
  // A Service of the pod's own namespace that is called `kubernetes` takes the place of the API server's.
  const byName = new Map(addressed.map((service) => [service.metadata.name, service]));
  return new Map([...byName.values()].flatMap(variablesOf));
}

function variablesOf({ metadata, spec: { clusterIP = '', ports } }: Service): [string, string][] {
  const prefix = upper(metadata.name);
  const variables: [string, string][] = [[`${prefix}_SERVICE_HOST`, clusterIP]];
  ports?.forEach(({ name, port, protocol = 'TCP' }, index) => {
    const scheme = protocol.toLowerCase();
    const url = `${scheme}://${isIPv6(clusterIP) ? `[${clusterIP}]` : clusterIP}:${port}`;
    const link = `${prefix}_PORT_${port}_${protocol}`;
    if (index === 0) variables.push([`${prefix}_SERVICE_PORT`, String(port)], [`${prefix}_PORT`, url]);
    if (name) variables.push([`${prefix}_SERVICE_PORT_${upper(name)}`, String(port)]);
    variables.push([link, url], [`${link}_PROTO`, scheme], [`${link}_PORT`, String(port)], [`${link}_ADDR`, clusterIP]);
  });
  return variables;
}
