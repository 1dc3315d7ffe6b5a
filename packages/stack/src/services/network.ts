import { serviceKey, type Pod, type Service as WireService } from '@podwright/contracts';
import type { Transport } from './relay';
import type { Endpoint, Service, ServicePort } from './service';

/** How Services are reached on this runtime. */
export interface ServiceNetwork {
  /** Those that have an address, as a pod's variables need them. It waits for the addresses. */
  servicesFor(pod: Pod): Promise<WireService[]>;
  endpointsOf(service: Service): Endpoint[];
  /** How this process reaches an endpoint, where it cannot dial it. */
  transport(): Transport | undefined;
  /** The port on 127.0.0.1 that already leads to this one, if there is one. */
  localPort?(service: Service, port: ServicePort): Promise<number | undefined>;
}

export const SERVICE_NETWORK = serviceKey<ServiceNetwork>('service-network');

export const LOOPBACK = '127.0.0.1';
