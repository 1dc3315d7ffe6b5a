import { coalesce, messageOf, onAbort, PodwrightError, type Plugin, type PluginHost } from '@podwright/contracts';
import type { PlanStore } from '../plan';
import { findNamed, labelOf } from '../resource';
import { openHostPort, portKeyOf } from './host-ports';
import { LOOPBACK, SERVICE_NETWORK } from './network';
import type { Relay } from './relay';
import type { Service, ServicePort } from './service';

export interface PublishRequest {
  /** `NAME` or `NAMESPACE/NAME`. */
  service: string;
  /** A port of the Service, by number or name. */
  port: string;
  /** By default the Service's own port, or any if that is taken. 0 is any. */
  hostPort?: number;
}

export interface PublishedPort {
  service: Service;
  port: ServicePort;
  hostPort: number;
}

export interface PublishedPorts extends Plugin {
  list(): PublishedPort[];
}

type Wanted = Omit<PublishedPort, 'hostPort'> & { hostPort?: number; exact: boolean };

/** Throws `invalid-argument` if the plan has no such Service or port. */
function resolveRequest(services: Service[], request: PublishRequest): Wanted[] {
  const service = findNamed(services, request.service, 'Service');
  const ports = service.ports.filter(({ name, port }) => request.port === name || request.port === String(port));
  if (ports.length > 0 && service.type !== 'ExternalName') {
    return ports.map((port) => ({ service, port, hostPort: request.hostPort, exact: request.hostPort !== undefined }));
  }
  const has = service.ports.map(({ name, port }) => (name ? `${port} (${name})` : port)).join(', ') || 'none';
  const why = service.type === 'ExternalName' ? 'is only a name' : `has no port ${request.port}. It has: ${has}`;
  throw new PodwrightError('invalid-argument', `Service ${labelOf(service)} ${why}.`);
}

/** Opens ports on 127.0.0.1 for the requests, and for each NodePort and LoadBalancer Service. */
export function publishedPorts(plan: PlanStore, requests: PublishRequest[] = []): PublishedPorts {
  const open = new Map<string, { published: PublishedPort; relay?: Relay }>();
  let host: PluginHost;

  function wantedNow(onError: (error: unknown) => void): Wanted[] {
    const { services } = plan.get();
    const requested = requests.flatMap((request) => {
      try {
        return resolveRequest(services, request);
      } catch (error) {
        onError(error);
        return [];
      }
    });
    const exposed = services
      .filter(({ type }) => type === 'NodePort' || type === 'LoadBalancer')
      .flatMap((service) => service.ports.map((port) => ({ service, port })))
      .filter(({ port }) => !requested.some((each) => each.port === port))
      .map(({ service, port }) => ({ service, port, hostPort: port.nodePort || undefined, exact: false }));
    return [...requested, ...exposed];
  }

  async function publish(key: string, { service, port, hostPort, exact }: Wanted): Promise<void> {
    const network = host.use(SERVICE_NETWORK);
    const title = `svc/${labelOf(service)}:${port.port}`;
    const local = await network.localPort?.(service, port);
    const relay =
      local !== undefined && (hostPort ?? local) === local
        ? undefined
        : await openHostPort(service, port, { plan, network, hostPort: hostPort ?? port.port, exact }).catch(
            (cause: unknown) => {
              const message = `Cannot publish ${title} on port ${hostPort ?? port.port}: ${messageOf(cause)}`;
              throw new PodwrightError('invalid-argument', message, { cause });
            },
          );
    const published = { service, port, hostPort: relay?.port ?? local! };
    open.set(key, { published, relay });
    host.log.info(`${title} is at ${LOOPBACK}:${published.hostPort}${port.protocol === 'UDP' ? ' (UDP)' : ''}`);
  }

  async function apply(onError: (error: unknown) => void): Promise<void> {
    const all = host.signal.aborted ? [] : wantedNow(onError);
    const wanted = new Map(all.map((each) => [`${portKeyOf(each.service, each.port)} ${each.hostPort}`, each]));
    for (const [key, { relay }] of open) if (!wanted.has(key) && open.delete(key)) relay?.close({ drop: true });
    for (const [key, each] of wanted) if (!open.has(key)) await publish(key, each).catch(onError);
  }

  const warn = (error: unknown): void => host.log.warn(messageOf(error));
  const sync = coalesce(() => apply(warn).catch(warn));

  return {
    name: 'stack-ports',
    ownMembers: ['list'],
    needs: [SERVICE_NETWORK],
    list: () => [...open.values()].map(({ published }) => published),
    async start(given) {
      host = given;
      await apply((error) => {
        for (const { relay } of open.values()) relay?.close({ drop: true });
        throw error;
      });
      onAbort(
        host.signal,
        plan.follow(() => void sync()),
      );
    },
    stop: sync,
  };
}
