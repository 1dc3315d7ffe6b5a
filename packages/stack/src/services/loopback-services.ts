import { coalesce, messageOf, onAbort, provide, type Plugin, type PluginHost } from '@podwright/contracts';
import type { PlanStore } from '../plan';
import { openHostPort, portKeyOf } from './host-ports';
import { LOOPBACK, SERVICE_NETWORK, type ServiceNetwork } from './network';
import type { Relay } from './relay';
import { endpointsOf, hasClusterIp, selects, targetPortOf, type Service, type ServicePort } from './service';

/** Services for a runtime whose pods share the host's network: ports on 127.0.0.1, which the variables name. */
export function loopbackServices(plan: PlanStore): Plugin {
  const relays = new Map<string, Relay>();
  let host: PluginHost;

  /** Where a pod itself listens on the Service's port, there is nothing to relay. */
  const isDirect = (service: Service, port: ServicePort): boolean =>
    plan
      .get()
      .workloads.some(({ template }) => selects(service, template) && targetPortOf(port, template) === port.port);
  const localPortOf = (service: Service, port: ServicePort): number | undefined =>
    isDirect(service, port) ? port.port : relays.get(portKeyOf(service, port))?.port;

  async function apply(): Promise<void> {
    const stale = new Map(relays);
    const wanted = (host.signal.aborted ? [] : plan.get().services.filter(hasClusterIp)).flatMap((service) =>
      service.ports.filter((port) => !isDirect(service, port)).map((port) => ({ service, port })),
    );
    for (const { service, port } of wanted) stale.delete(portKeyOf(service, port));
    for (const [key, relay] of stale) if (relays.delete(key)) relay.close({ drop: true });
    for (const { service, port } of wanted) {
      const key = portKeyOf(service, port);
      if (relays.has(key)) continue;
      relays.set(key, await openHostPort(service, port, { plan, network, hostPort: port.port, exact: false }));
    }
  }

  const sync = coalesce(() => apply().catch((error: unknown) => host.log.warn(`Services: ${messageOf(error)}`)));

  const network: ServiceNetwork = {
    endpointsOf: (service) => endpointsOf(service, host.pods.list(), LOOPBACK),
    transport: () => undefined,
    localPort: (service, port) => sync().then(() => localPortOf(service, port)),
    async servicesFor() {
      await sync();
      const addressed = plan.get().services.filter(hasClusterIp);
      return addressed.map((service) => ({
        metadata: { namespace: service.namespace, name: service.name },
        spec: {
          clusterIP: LOOPBACK,
          ports: service.ports.map((port) => ({ ...port, port: localPortOf(service, port) ?? port.port })),
        },
      }));
    },
  };

  return {
    name: 'stack-services',
    provides: [provide(SERVICE_NETWORK, () => network)],
    start(given) {
      host = given;
      onAbort(
        host.signal,
        plan.follow(() => void sync()),
      );
    },
    stop: sync,
  };
}
