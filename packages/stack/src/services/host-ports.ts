import { hasCode } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import type { Plan, PlanStore } from '../plan';
import { keyOf } from '../resource';
import { LOOPBACK, type ServiceNetwork } from './network';
import { startRelay, type Relay } from './relay';
import { targetsOf, type Service, type ServicePort } from './service';

export const portKeyOf = (service: Service, { port, protocol }: ServicePort): string =>
  `${keyOf(service)}:${port}/${protocol}`;

/** The ports of this machine that the plan's pods will want, though they may not have opened them yet. */
export function portsOfPods({ workloads, services }: Plan): Set<number> {
  const ports = workloads.flatMap(({ template, podNetwork }) =>
    containersOf(template)
      .flatMap(({ container }) => container.ports ?? [])
      .flatMap(({ hostPort, containerPort }) => (podNetwork ? (hostPort ?? []) : containerPort)),
  );
  const onHost = workloads.some(({ podNetwork }) => !podNetwork);
  const targets = onHost ? services.flatMap((service) => service.ports.map(({ targetPort }) => targetPort)) : [];
  return new Set([...ports, ...targets.filter((port) => typeof port === 'number')]);
}

interface HostPortOptions {
  plan: PlanStore;
  network: ServiceNetwork;
  hostPort: number;
  /** Whether it is that port or an error. Otherwise any port will do if that one cannot be had. */
  exact: boolean;
}

/** Leads a port on 127.0.0.1 to a port of a Service, as the newest plan has it. */
export async function openHostPort(service: Service, port: ServicePort, options: HostPortOptions): Promise<Relay> {
  const { plan, network, hostPort, exact } = options;
  const listen = (wanted: number): Promise<Relay> =>
    startRelay({
      host: LOOPBACK,
      port: wanted,
      protocol: port.protocol,
      route() {
        const now = plan.get().services.find((each) => keyOf(each) === keyOf(service));
        const same = now?.ports.find((each) => portKeyOf(now, each) === portKeyOf(service, port));
        const targets = now && same ? targetsOf(same, network.endpointsOf(now)) : [];
        return { targets, sticky: now?.sticky ?? false, transport: network.transport() };
      },
    });
  if (portsOfPods(plan.get()).has(hostPort)) {
    if (exact) throw new Error('one of the pods uses that port');
    return listen(0);
  }
  return listen(hostPort).catch((error: unknown) => {
    if (exact || !hasCode(error, 'EADDRINUSE', 'EACCES')) throw error;
    return listen(0);
  });
}
