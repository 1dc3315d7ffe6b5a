import type { ObjectMeta } from '@podwright/contracts';
import { tolerate, type KubeClient, type Method } from '@podwright/kube-client';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';

/** A Lease or a status that takes longer is better sent anew, and the timeout has the connection checked. */
export const HEARTBEAT_TIMEOUT_MS = 10_000;

/** Only this node writes its Lease, so it is patched without a read. */
export async function renewLease(
  client: KubeClient,
  lease: { node: ObjectMeta; seconds: number; now: number },
): Promise<void> {
  const { name, uid } = lease.node;
  const owner = { apiVersion: 'v1', kind: 'Node', name, uid };
  // The API server takes this time with six decimals and no other number.
  const renewTime = new Date(lease.now).toISOString().replace('Z', '000Z');
  const spec = { holderIdentity: name, leaseDurationSeconds: lease.seconds, renewTime };
  const patch = { metadata: { ownerReferences: [owner, { $patch: 'replace' }] }, spec };
  const send = (method: Method, path: string, body: object): Promise<unknown> =>
    client.request(method, path, { body, timeoutMs: HEARTBEAT_TIMEOUT_MS });
  if (await send('PATCH', `${LEASES}/${encodeURIComponent(name)}`, patch).catch(tolerate(404))) return;
  await send('POST', LEASES, { metadata: { name, ownerReferences: [owner] }, spec });
}
