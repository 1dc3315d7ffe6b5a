import type { Cancel, ConfigMap, FieldPath, Secret } from '@podwright/contracts';
import { checkClaims } from './claims';
import { keyOf, labelOf, type AddFinding, type Resource } from './resource';
import { readService, type Service } from './services/service';
import { hookOf, inInstallOrder } from './workloads/helm-hooks';
import { readWorkload, type Workload } from './workloads/workload';

export interface PlanOptions {
  /** The runtime's capability of that name. */
  podNetwork: boolean;
}

export interface Finding<R extends Resource = Resource> {
  severity: Parameters<AddFinding>[0];
  resource: R;
  /** From the root of the resource's object. */
  path: FieldPath;
  message: string;
}

/** What should run. */
export interface Plan<R extends Resource = Resource> extends PlanOptions {
  /** In the order that they start in. */
  workloads: (Workload & { resource: R })[];
  services: Service[];
  /** ConfigMaps and Secrets, by `Kind namespace/name`. */
  data: Map<string, ConfigMap | Secret>;
  findings: Finding<R>[];
}

/** Decides what a set of resources means on one machine. It starts nothing. */
export function planStack<R extends Resource>(resources: R[], options: PlanOptions): Plan<R> {
  const plan: Plan<R> = { ...options, workloads: [], services: [], data: new Map(), findings: [] };
  const findingsOf =
    (resource: R): AddFinding =>
    (severity, path, message) =>
      plan.findings.push({ severity, resource, path, message });

  for (const resource of resources) {
    const { kind, object } = resource;
    const addFinding = findingsOf(resource);
    const hook = hookOf(object.metadata);
    if (kind === 'ConfigMap' || kind === 'Secret') {
      plan.data.set(`${kind} ${keyOf(object.metadata)}`, object);
    } else if (hook === 'skipped') {
      addFinding('note', [], `skipped ${kind} ${labelOf(object.metadata)}, a Helm test or hook that no install runs`);
    } else if (resource.pod) {
      const workload = readWorkload(resource, { ...options, addFinding });
      if (workload) plan.workloads.push({ ...workload, hook, resource });
    } else if (kind === 'Service') {
      const service = readService(object, { ...options, addFinding });
      if (service) plan.services.push(service);
    }
  }
  checkClaims(resources, plan.workloads, findingsOf);
  return { ...plan, workloads: inInstallOrder(plan.workloads) };
}

/** The plan that the plugins act on. */
export interface PlanStore {
  get(): Plan;
  /** The plugins change what differs from the last plan, and nothing else. */
  set(plan: Plan): void;
  follow(listener: () => void): Cancel;
}

export function createPlanStore(first: Plan): PlanStore {
  let current = first;
  const listeners = new Set<() => void>();
  return {
    get: () => current,
    set(plan) {
      current = plan;
      for (const listener of listeners) listener();
    },
    follow(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  };
}
