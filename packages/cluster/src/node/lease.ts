import type { ObjectMeta } from '@podwright/contracts';
import { tolerate } from '../api/api-error';
import type { Api } from '../api/client';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';

/** Only this node writes its Lease, so it is patched without a read. */
export async function renewLease(api: Api, lease: { node: ObjectMeta; seconds: number; now: number }): Promise<void> {
  const { name, uid } = lease.node;
  const owner = { apiVersion: 'v1', kind: 'Node', name, uid };
  // The API server takes this time with six decimals and no other number.
  const renewTime = new Date(lease.now).toISOString().replace('Z', '000Z');
  const spec = { holderIdentity: name, leaseDurationSeconds: lease.seconds, renewTime };
  const patch = { metadata: { ownerReferences: [owner, { $patch: 'replace' }] }, spec };
  if (await api.request('PATCH', `${LEASES}/${encodeURIComponent(name)}`, { body: patch }).catch(tolerate(404))) return;
  await api.request('POST', LEASES, { body: { metadata: { name, ownerReferences: [owner] }, spec } });
}
