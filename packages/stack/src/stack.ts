import { join, resolve } from 'node:path';
import type { Plugin } from '@podwright/contracts';
import { claims } from './claims';
import { objects } from './objects';
import { createPlanStore, type Plan, type PlanStore } from './plan';
import { loopbackServices } from './services/loopback-services';
import { publishedPorts, type PublishedPorts, type PublishRequest } from './services/published-ports';
import { relayedServices, type RelayedServicesOptions } from './services/relayed-services';
import { workloads, type Workloads } from './workloads/plugin';

export interface StackOptions extends RelayedServicesOptions {
  /** Where claims are kept. By default they are in `directory`, and go when it does. */
  volumes?: string;
  publish?: PublishRequest[];
}

export interface Stack {
  /** For an agent that has a runtime and a setup. */
  plugins: Plugin[];
  plan: PlanStore;
  workloads: Workloads;
  ports: PublishedPorts;
}

/** The plugins that stand in for a control plane on one machine. */
export function createStack(first: Plan, options: StackOptions): Stack {
  const { directory, volumes, publish } = options;
  const plan = createPlanStore(first);
  const services = first.podNetwork
    ? relayedServices(plan, { ...options, directory: join(directory, 'dns') })
    : loopbackServices(plan);
  const ports = publishedPorts(plan, publish);
  const pods = workloads(plan);
  const folders = claims({ directory: volumes === undefined ? join(directory, 'claims') : resolve(volumes) });
  // Every pod waits for the helper, so its source comes first.
  return { plugins: [services, ports, objects(plan), folders, pods], plan, workloads: pods, ports };
}
