import type { V1VolumeAttachment } from '@kubernetes/client-node';
import { CLUSTER_NODE } from '@podwright/contracts';
import { KUBE_CLIENT, type Wire } from '@podwright/kube-client';
import { NotYet, stepFailed, type StorageDeps } from '../deps';
import { sha256, type CsiVolume } from '../layout';
import type { VolumeUse } from '../volume-users';

export const attachmentName = ({ handle, driver }: CsiVolume, node: string): string =>
  `csi-${sha256(handle, driver, node)}`;

/** Gives what the driver's controller said when it attached the volume. Throws `NotYet` until it may be mounted. */
export async function requireAttached(
  { host, users }: StorageDeps,
  use: VolumeUse<CsiVolume>,
  signal: AbortSignal,
): Promise<Record<string, string>> {
  const { volume, shared } = use;
  users.markInUse(use);
  const { volumesAttached = [], volumesInUse = [] } = host.use(CLUSTER_NODE).get()?.status ?? {};
  const name = attachmentName(volume, host.node.name);
  if (!volumesAttached.some((attached) => attached.name === shared.key)) {
    throw new NotYet(
      `Waiting for the volume "${volume.name}" to be attached. See: kubectl describe volumeattachment ${name}`,
    );
  }
  // Until the API server has this, the controller may detach the volume at any time.
  if (!volumesInUse.includes(shared.key))
    throw new NotYet(`Waiting for the Node to list the volume "${volume.name}" as in use`);

  const failed = stepFailed('WaitForAttach', volume.name);
  const path = `/apis/storage.k8s.io/v1/volumeattachments/${name}`;
  const { metadata, status } = await host
    .use(KUBE_CLIENT)
    .request<Wire<V1VolumeAttachment>>('GET', path, { signal })
    .catch(failed);
  if (metadata?.deletionTimestamp) failed('the volume is being detached');
  if (!status?.attached) failed(status?.attachError?.message ?? 'the volume is not attached yet');
  return status?.attachmentMetadata ?? {};
}
