import { contain, messageOf, withDeadline, type ClusterNode, type NodeObject } from '@podwright/contracts';
import { fieldIs, type KubeClient, type Method, type RequestOptions, type Scope } from '@podwright/kube-client';
import { createLatest } from '../latest';

const NODES = '/api/v1/nodes';
/** Admission waits for the Node, and a static pod may be the very API server that does not answer. */
const READ_TIMEOUT_MS = 2000;

/** This node's Node. What a write or a read answers is known at once. */
export interface NodeCache extends ClusterNode {
  hasListed(): boolean;
  create(options: RequestOptions): Promise<NodeObject>;
  patch(options: RequestOptions): Promise<NodeObject>;
  patchStatus(options: RequestOptions): Promise<NodeObject>;
}

export function startNodeCache(client: KubeClient, { clock, log, signal }: Scope, initial: NodeObject): NodeCache {
  const { name } = initial.metadata;
  const path = `${NODES}/${encodeURIComponent(name)}`;
  const latest = createLatest<NodeObject>();
  const listeners = new Set<() => void>();
  let listed = false;

  const onError = (error: unknown): void => log.warn('A follower of the Node failed', { error: messageOf(error) });
  const notify = (): void => [...listeners].forEach((listener) => contain(listener, onError));

  /** Applies a change, and tells the listeners unless the Node is at the version that they know. */
  function update(change: () => void): void {
    const before = latest.get(name)?.metadata.resourceVersion;
    change();
    if (latest.get(name)?.metadata.resourceVersion !== before) notify();
  }

  async function request(method: Method, to: string, options: RequestOptions): Promise<NodeObject> {
    const node = await client.request<NodeObject>(method, to, options);
    update(() => latest.answered(name, node));
    return node;
  }

  const reflector = client.reflect<NodeObject>({
    path: NODES,
    fieldSelector: fieldIs('metadata.name', name),
    keepManagedFields: true,
    replace(nodes, resourceVersion) {
      latest.listed(new Map(nodes.map((node) => [name, node])), resourceVersion);
      listed = true;
      notify();
    },
    put: (node) => update(() => latest.watched(name, node, 'put')),
    remove(node) {
      log.warn('The Node was deleted. Restart the agent to register it again.', { node: name });
      update(() => latest.watched(name, node, 'deleted'));
    },
  });

  const briefly = (work: (signal: AbortSignal) => Promise<unknown>): Promise<unknown> =>
    withDeadline({ clock, signal, ms: READ_TIMEOUT_MS, what: 'Reading the Node' }, work).catch(() => {});
  const firstRead = briefly((signal) => reflector.listed(signal));

  return {
    get: () => latest.get(name),
    follow(listener) {
      const own = (): void => listener();
      listeners.add(own);
      return () => void listeners.delete(own);
    },
    async read({ fresh } = {}) {
      await firstRead;
      if (fresh) await briefly((signal) => request('GET', path, { signal }));
      return latest.get(name) ?? initial;
    },
    hasListed: () => listed,
    create: (options) => request('POST', NODES, options),
    patch: (options) => request('PATCH', path, options),
    patchStatus: (options) => request('PATCH', `${path}/status`, options),
  };
}
