import { isDeepStrictEqual } from 'node:util';
import {
  onAbort,
  withDeadline,
  type ClusterNode,
  type NodeObject,
  type NodeState,
  type PluginHost,
} from '@podwright/contracts';
import { createReconciler, type KubeClient, type Scope } from '@podwright/kube-client';
import { formatTimestamp } from '@podwright/pod-model';
import type { Patch } from '../merge-patch';
import type { NodeOptions } from '../options';
import { startHealthChecks, type Health, type HealthChecks } from './health';
import { initialNode } from './initial-node';
import { HEARTBEAT_TIMEOUT_MS, renewLease } from './lease';
import { startNodeCache } from './node-cache';
import { cordonEvent, statusEvents } from './node-events';
import { nodeStatus, nodeStatusPatch, ownedBy, type Owned, type StatusInputs } from './node-status';

/** Another writer of the same fields is answered no more often than this. */
const REPAIR_PERIOD_MS = 1000;
/** A disk that hangs must not keep the Node from saying so. */
const STORE_TIMEOUT_MS = 1000;

export interface NodeUpdater {
  node: ClusterNode;
  /** Registers the Node, and from then on keeps its status, labels, annotations and Lease current. */
  start(): void;
}

export interface NodeUpdaterDeps {
  host: PluginHost;
  options: NodeOptions;
  /** The Node has appeared, or another has taken its place. */
  onRegistered(): void;
}

/** Reads the Node at once, and writes nothing before `start`. */
export function createNodeUpdater(client: KubeClient, scope: Scope, deps: NodeUpdaterDeps): NodeUpdater {
  const { clock, log, signal } = scope;
  const { host, options } = deps;
  const { registerNode = true, checkPeriodMs = 10_000, reportPeriodMs = 300_000, leaseSeconds = 40 } = options;
  const initial = initialNode(host.node, options);
  const cache = startNodeCache(client, scope, initial);
  const stored = host.nodeState as NodeState<Owned>;
  let health: Health | undefined;
  let registeredUid: string | undefined;
  let cordoned = false;
  /** `notStored` is what the API server left out of it, as an older one does with a field that it does not know. */
  let lastWrite: { at: number; from: unknown; notStored?: Patch } | undefined;
  let written: { labels?: Record<string, string>; annotations?: Record<string, string> } = {};

  async function storeOwned(owned: Owned): Promise<void> {
    if (isDeepStrictEqual(owned, stored.get())) return;
    const deadline = { clock, signal, ms: STORE_TIMEOUT_MS, what: 'Storing what the node reports' };
    await withDeadline(deadline, () => stored.set(owned)).catch(() => {});
  }

  async function updateStatus(): Promise<number | void> {
    if (!health || !cache.hasListed()) return;
    // As with the kubelet, a Node that someone deletes stays deleted until the agent restarts.
    if (!cache.get() && (!registerNode || registeredUid)) return;
    const sources = { configured: initial.status, report: host.nodeReport.get(), health };
    const reported = ownedBy(sources);
    const owned = union(reported, stored.get());
    // Stored first, so that the next agent takes back whatever reached the Node.
    await storeOwned(owned);

    const node = cache.get();
    const at = clock.monotonic();
    const externalCloud = options.externalCloud !== undefined;
    const inputs = (heartbeat: boolean): StatusInputs => {
      return { ...sources, owned, externalCloud, heartbeat, now: formatTimestamp(clock.now()) };
    };
    const sinceMs = at - (lastWrite?.at ?? -Infinity);
    const changesTo = (it: NodeObject): Patch | undefined =>
      nodeStatusPatch(it.status, nodeStatus(it, inputs(false)), owned);
    if (node && sinceMs < reportPeriodMs) {
      const changes = changesTo(node);
      if (!changes || isDeepStrictEqual(changes, lastWrite?.notStored)) return storeOwned(reported);
    }
    if (sinceMs < REPAIR_PERIOD_MS && isDeepStrictEqual(sources, lastWrite?.from)) return REPAIR_PERIOD_MS - sinceMs;

    const status = nodeStatus(node, inputs(true));
    const after = node
      ? await cache.patchStatus({
          body: { status: nodeStatusPatch(node.status, status, owned) ?? {} },
          timeoutMs: HEARTBEAT_TIMEOUT_MS,
        })
      : await cache.create({ body: { ...initial, status } });
    lastWrite = { at, from: sources, notStored: changesTo(after) };
    statusEvents(node, after).forEach((event) => host.recordNodeEvent(event));
    await storeOwned(reported);
  }

  /** Each value is written once in a run: after that it is the cluster's to change. */
  async function updateMetadata(field: 'labels' | 'annotations'): Promise<void> {
    const node = cache.get();
    if (!node) return;
    const wanted = { ...initial.metadata[field], ...host.nodeReport.get()[field] };
    const changes = Object.keys({ ...written[field], ...wanted })
      .filter((key) => wanted[key] !== written[field]?.[key] && wanted[key] !== node.metadata[field]?.[key])
      .map((key) => [key, wanted[key] ?? null] as const);
    if (changes.length > 0) await cache.patch({ body: { metadata: { [field]: Object.fromEntries(changes) } } });
    written[field] = wanted;
  }

  async function updateProviderId(): Promise<void> {
    const node = cache.get();
    if (!node || node.spec.providerID || !options.providerId) return;
    await cache.patch({ body: { spec: { providerID: options.providerId } } });
  }

  async function updateLease(): Promise<number | void> {
    const node = cache.get()?.metadata;
    if (!node) return;
    await renewLease(client, { node, seconds: leaseSeconds, now: clock.now() });
    return (leaseSeconds * 1000) / 4;
  }

  // Each is retried alone, so that a label which the API server refuses holds up nothing else.
  const tasks = {
    'report the Node': updateStatus,
    'label the Node': () => updateMetadata('labels'),
    'annotate the Node': () => updateMetadata('annotations'),
    "set the Node's provider ID": updateProviderId,
    'renew the Lease': updateLease,
  };
  type Task = keyof typeof tasks;
  const reconciler = createReconciler(scope, { describe: (task) => task, reconcile: (task) => tasks[task as Task]() });
  const wake = (...woken: Task[]): void => woken.forEach((task) => void reconciler.wake(task));

  function onNodeChange(node: NodeObject | undefined, checks: HealthChecks): void {
    wake('report the Node');
    if (!node) return;
    checks.setPodCidr(node.spec.podCIDRs?.join(',') ?? node.spec.podCIDR ?? '');
    if (cordoned !== Boolean(node.spec.unschedulable)) host.recordNodeEvent(cordonEvent(node));
    cordoned = Boolean(node.spec.unschedulable);
    if (node.metadata.uid === registeredUid) return;
    registeredUid = node.metadata.uid;
    written = {};
    log.info('Joined the cluster', { node: host.node.name });
    wake('label the Node', 'annotate the Node', "set the Node's provider ID", 'renew the Lease');
    deps.onRegistered();
  }

  return {
    node: { get: () => cache.get(), follow: (listener) => cache.follow(listener), read: (how) => cache.read(how) },
    start() {
      host.recordNodeEvent({ type: 'Normal', reason: 'Starting', message: 'Starting kubelet.' });
      if (!registerNode) log.info('Waiting for the Node, which someone else registers', { node: host.node.name });
      const checks = startHealthChecks(scope, {
        runtime: host.runtime,
        periodMs: checkPeriodMs,
        pressure: options.pressure,
        report(next) {
          health = next;
          wake('report the Node');
        },
      });
      const unfollow = host.nodeReport.follow(() => wake('report the Node', 'label the Node', 'annotate the Node'));
      onAbort(signal, unfollow);
      cache.follow(() => onNodeChange(cache.get(), checks));
      onNodeChange(cache.get(), checks);
    },
  };
}

function union(a: Owned, b: Owned | undefined): Owned {
  const merge = (field: keyof Owned): string[] => [...new Set([...a[field], ...(b?.[field] ?? [])])];
  return { resources: merge('resources'), conditions: merge('conditions') };
}
