import { withDeadline, type NodeIdentity, type Runtime } from '@podwright/contracts';
import { formatTimestamp } from '@podwright/pod-model';
import type { Api } from '../api/client';
import { createLatest } from '../api/latest';
import { unlessEmpty } from '../api/merge-patch';
import { fieldIs } from '../api/paths';
import { slim, startReflector } from '../api/reflector';
import type { Cluster, ClusterOptions } from '../options';
import { createReconciler } from '../reconciler';
import type { Scope } from '../scope';
import { startHealthChecks, type Health } from './health';
import { renewLease } from './lease';
import { describeNode, type NodeObject, type NodeStatus } from './node-object';
import { nodeStatus, nodeStatusPatch } from './node-status';

const NODES = '/api/v1/nodes';
/** Admission waits for the Node, and a static pod may be the very API server that does not answer. */
const TRAITS_TIMEOUT_MS = 2000;
/** Another writer of the same fields, such as a cloud's controller, is answered no more often than this. */
const REPAIR_PERIOD_MS = 1000;

export interface Membership {
  /** Nothing while the cluster has no such Node. */
  node(): NodeObject | undefined;
  traits: Cluster['nodeTraits'];
}

export interface MembershipOptions {
  identity: NodeIdentity;
  runtime: Runtime;
  options: ClusterOptions;
  /** The Node has appeared, or another has taken its place. */
  onRegistered(): void;
}

/** Registers the Node, and keeps its status and its Lease current. */
export function startMembership(api: Api, scope: Scope, given: MembershipOptions): Membership {
  const { clock, log, signal } = scope;
  const { identity, runtime, options } = given;
  const { registerNode = true, checkPeriodMs = 10_000, reportPeriodMs = 300_000, leaseSeconds = 40 } = options;
  const { name } = identity;
  const path = `${NODES}/${encodeURIComponent(name)}`;
  const described = describeNode(identity, options);
  const latest = createLatest<NodeObject>();
  let health: Health | undefined;
  let listed = false;
  let registeredUid: string | undefined;
  let reported: { at: number; health: string } | undefined;

  const learn = (node: NodeObject): void => {
    latest.answered(name, slim(node));
    onNodeChange();
  };
  const statusFor = (health: Health, current: NodeStatus | undefined, heartbeat: boolean): NodeStatus =>
    nodeStatus({ described: described.status, health, current, heartbeat, now: formatTimestamp(clock.now()) });

  const duties = {
    async 'report the Node'(): Promise<number | void> {
      if (!health || !listed) return;
      const node = latest.get(name);
      const report = { at: clock.monotonic(), health: JSON.stringify(health) };
      if (node) {
        const sinceMs = report.at - (reported?.at ?? -Infinity);
        if (sinceMs < reportPeriodMs && !nodeStatusPatch(node.status, statusFor(health, node.status, false))) return;
        if (sinceMs < REPAIR_PERIOD_MS && report.health === reported?.health) return REPAIR_PERIOD_MS - sinceMs;
        const status = nodeStatusPatch(node.status, statusFor(health, node.status, true)) ?? {};
        learn(await api.request('PATCH', `${path}/status`, { body: { status } }));
      } else if (registerNode && !registeredUid) {
        // As with the kubelet, a Node that someone deletes stays deleted until the agent restarts.
        learn(await api.request('POST', NODES, { body: { ...described, status: statusFor(health, undefined, true) } }));
      } else return;
      reported = report;
    },
    async 'label the Node'(): Promise<void> {
      const node = latest.get(name);
      if (!node) return;
      const { labels = {} } = described.metadata;
      const labelled = Object.entries(labels).every(([key, value]) => node.metadata.labels?.[key] === value);
      const metadata = labelled ? undefined : { labels };
      const providerID = node.spec.providerID ? undefined : options.providerId || undefined;
      const body = unlessEmpty({ metadata, spec: unlessEmpty({ providerID }) });
      if (body) learn(await api.request('PATCH', path, { body }));
    },
    async 'renew the Lease'(): Promise<number | void> {
      const node = latest.get(name)?.metadata;
      if (!node) return;
      await renewLease(api, { node, seconds: leaseSeconds, now: clock.now() });
      return (leaseSeconds * 1000) / 4;
    },
  };
  type Duty = keyof typeof duties;
  const reconciler = createReconciler(scope, { describe: (duty) => duty, reconcile: (duty) => duties[duty as Duty]() });
  const wake = (duty: Duty): void => void reconciler.wake(duty);

  function onNodeChange(): void {
    const node = latest.get(name);
    wake('report the Node');
    if (!node) return;
    checks.setPodCidr(node.spec.podCIDRs?.join(',') ?? node.spec.podCIDR ?? '');
    if (node.metadata.uid === registeredUid) return;
    registeredUid = node.metadata.uid;
    log.info('Joined the cluster', { node: name });
    wake('label the Node');
    wake('renew the Lease');
    given.onRegistered();
  }

  const checks = startHealthChecks(scope, {
    runtime,
    periodMs: checkPeriodMs,
    pressure: options.pressure,
    report(next) {
      health = next;
      wake('report the Node');
    },
  });
  const reflector = startReflector<NodeObject>(api, scope, {
    path: NODES,
    fieldSelector: fieldIs('metadata.name', name),
    replace(nodes, resourceVersion) {
      latest.listed(new Map(nodes.map((node) => [name, node])), resourceVersion);
      listed = true;
      if (nodes.length === 0 && !registerNode) log.info('Waiting for the Node to be created', { node: name });
      onNodeChange();
    },
    put(node) {
      latest.watched(name, node, 'put');
      onNodeChange();
    },
    remove(node) {
      latest.watched(name, node, 'deleted');
      log.warn('The Node was deleted. Restart the agent to register it again.', { node: name });
    },
  });

  const briefly = (work: (signal: AbortSignal) => Promise<unknown>): Promise<unknown> =>
    withDeadline({ clock, signal, ms: TRAITS_TIMEOUT_MS, what: 'Reading the Node' }, work).catch(() => {});
  const firstRead = briefly((signal) => reflector.listed(signal));

  return {
    node: () => latest.get(name),
    async traits({ fresh } = {}) {
      await firstRead;
      if (fresh) await briefly((signal) => api.request<NodeObject>('GET', path, { signal }).then(learn));
      const { metadata, spec } = latest.get(name) ?? described;
      return { labels: metadata.labels ?? {}, taints: spec.taints ?? [] };
    },
  };
}
