import type { V1CSINode, V1CSINodeDriver } from '@kubernetes/client-node';
import {
  hasCode,
  messageOf,
  PodwrightError,
  retryDelay,
  sleep,
  type NodeObject,
  type PluginHost,
} from '@podwright/contracts';
import { KUBE_CLIENT, tolerate, type Wire } from '@podwright/kube-client';
import type { NodeGetInfoResponse } from '../generated/csi';

const CSI_NODES = '/apis/storage.k8s.io/v1/csinodes';
const NODE_IDS = 'csi.volume.kubernetes.io/nodeid';
const LONGEST_RETRY_MS = 10_000;

export interface DriverPublisher {
  /** Waits out an API server that does not answer. Rejects if the driver's topology is at odds with the Node's labels. */
  publish(name: string, info: NodeGetInfoResponse, signal: AbortSignal): Promise<void>;
  /** The topology labels stay, as they do under the kubelet. */
  withdraw(name: string): void;
}

/** Tells the cluster of this node's drivers: in its CSINode, and in an annotation and labels of the Node. */
export function createDriverPublisher(host: PluginHost): DriverPublisher {
  const { clock, log } = host;
  const wanted = new Map<string, NodeGetInfoResponse>();
  // Each write reads first, so those of two drivers must not overlap.
  let writes: Promise<unknown> = Promise.resolve();

  async function write(name: string, signal: AbortSignal): Promise<void> {
    const client = host.use(KUBE_CLIENT);
    const info = wanted.get(name);
    const labels = info?.accessibleTopology?.segments ?? {};
    const nodePath = `/api/v1/nodes/${host.node.name}`;
    const { metadata: node } = await client.request<NodeObject>('GET', nodePath, { signal });
    const clash = Object.keys(labels).find((key) => (node.labels?.[key] ?? labels[key]) !== labels[key]);
    if (clash) {
      const why = `driver reported "${clash}":"${labels[clash]}" but existing label is "${clash}":"${node.labels?.[clash]}"`;
      throw new PodwrightError('invalid-config', `detected topology value collision: ${why}`);
    }
    const ids = JSON.stringify({ ...parseIds(node.annotations?.[NODE_IDS]), [name]: info?.nodeId });
    const annotations = { [NODE_IDS]: ids === '{}' ? null : ids };
    await client.request('PATCH', nodePath, { body: { metadata: { labels, annotations } }, signal });

    const path = `${CSI_NODES}/${host.node.name}`;
    const found = await client.request<Wire<V1CSINode>>('GET', path, { signal }).catch(tolerate(404));
    const owner = { apiVersion: 'v1', kind: 'Node', name: node.name, uid: node.uid };
    const others = found?.spec.drivers?.filter((driver) => driver.name !== name) ?? [];
    const entry = info && entryOf(name, info);
    const save = (drivers: V1CSINodeDriver[], from = found): Promise<Wire<V1CSINode>> => {
      const metadata = { ...from?.metadata, name: node.name, ownerReferences: [owner] };
      const body = { apiVersion: 'storage.k8s.io/v1', kind: 'CSINode', metadata, spec: { drivers } };
      return client.request(from ? 'PUT' : 'POST', from ? path : CSI_NODES, { body, signal });
    };
    // An entry cannot be changed, only removed and added.
    const old = found?.spec.drivers?.find((driver) => driver.name === name);
    if (isSameEntry(old, entry)) return;
    const cleared = old ? await save(others) : found;
    if (entry) await save([...others, entry], cleared);
  }

  async function keepWriting(name: string, signal: AbortSignal): Promise<void> {
    for (let failures = 1; ; failures++) {
      const written = writes.then(() => write(name, signal));
      writes = written.catch(() => {});
      try {
        return await written;
      } catch (error) {
        if (hasCode(error, 'invalid-config', 'invalid-argument') || signal.aborted) throw error;
        if (failures === 5)
          log.warn('The cluster could not be told of a CSI driver yet', { name, error: messageOf(error) });
      }
      await sleep(clock, retryDelay(failures, LONGEST_RETRY_MS), signal);
    }
  }

  return {
    publish(name, info, signal) {
      wanted.set(name, info);
      return keepWriting(name, signal);
    },
    withdraw(name) {
      wanted.delete(name);
      keepWriting(name, host.signal).catch((error: unknown) => {
        if (!host.signal.aborted)
          log.warn('A CSI driver that has gone is still listed', { name, error: messageOf(error) });
      });
    },
  };
}

function entryOf(
  name: string,
  { nodeId, maxVolumesPerNode: count, accessibleTopology }: NodeGetInfoResponse,
): V1CSINodeDriver {
  const topologyKeys = Object.keys(accessibleTopology?.segments ?? {}).sort();
  return {
    name,
    nodeID: nodeId,
    topologyKeys,
    ...(count > 0 && { allocatable: { count: Math.min(count, 2 ** 31 - 1) } }),
  };
}

function isSameEntry(...entries: (V1CSINodeDriver | undefined)[]): boolean {
  const [first, second] = entries.map((entry) =>
    [entry?.nodeID, entry?.allocatable?.count, entry?.topologyKeys?.toSorted()].join(),
  );
  return first === second;
}

function parseIds(text: string = '{}'): object {
  try {
    return JSON.parse(text) as object;
  } catch {
    return {};
  }
}
