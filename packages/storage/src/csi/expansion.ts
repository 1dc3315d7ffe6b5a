import { messageOf, type Pod } from '@podwright/contracts';
import { statusOf, type Draft } from '@podwright/grpc-wire';
import { KUBE_CLIENT, pathIn } from '@podwright/kube-client';
import { formatTimestamp, parseQuantity } from '@podwright/pod-model';
import { readClaim, type Claim, type VolumeSpec } from '../claims';
import type { NodeExpandVolumeRequest } from '../generated/csi';
import type { CsiVolume } from '../layout';
import type { VolumeUse } from '../volume-users';
import { secretsAt } from './requests';
import type { CsiDeps } from './drivers';

const RESIZE_CONDITIONS = ['Resizing', 'FileSystemResizePending', 'NodeResizeError', 'ControllerResizeError'];
const INFEASIBLE = ['INVALID_ARGUMENT', 'OUT_OF_RANGE', 'NOT_FOUND'];

export interface Expansion {
  /** Expands the volume on this node if the cluster has made it larger. A failure is told, and leaves it usable. */
  apply(spec: VolumeSpec, signal: AbortSignal): Promise<void>;
  /** The same, from the claim as it is now. A node may not watch claims. */
  check(signal: AbortSignal): Promise<void>;
}

interface Subject {
  use: VolumeUse<CsiVolume>;
  pod: Pod;
  spec: VolumeSpec;
  request: Draft<NodeExpandVolumeRequest>;
}

const bytesOf = (amounts?: Record<string, string>): number => parseQuantity(amounts?.storage ?? 0);

export function createExpansion(
  { host, users, drivers }: CsiDeps,
  { use, pod, spec: first, request }: Subject,
): Expansion {
  const { namespace } = pod.metadata;
  const claimName = first.claim?.metadata?.name ?? '';
  let bytesHere = bytesOf(first.claim?.status?.capacity);

  const patchStatus = ({ metadata }: Claim, status: object, signal: AbortSignal): Promise<Claim> =>
    host.use(KUBE_CLIENT).request('PATCH', `${pathIn(namespace, 'persistentvolumeclaims', claimName)}/status`, {
      body: { metadata: { resourceVersion: metadata?.resourceVersion }, status },
      patch: 'merge',
      signal,
    });

  async function expand({ source, claim: found = {} }: VolumeSpec, signal: AbortSignal): Promise<boolean> {
    const requiredBytes = bytesOf(source.capacity);
    const stage = found.status?.allocatedResourceStatuses?.storage;
    const isRecorded = bytesOf(found.status?.capacity) >= requiredBytes;
    // Another node may have recorded the new size of a volume that many share.
    const isShared = source.accessModes?.includes('ReadWriteMany');
    if (isRecorded && !(isShared && bytesHere < requiredBytes)) return false;
    if (stage?.startsWith('Controller') || stage === 'NodeResizeInfeasible') return false;

    const inStage = (storage: string | null): object => (stage ? { allocatedResourceStatuses: { storage } } : {});
    const claim =
      stage === 'NodeResizePending' ? await patchStatus(found, inStage('NodeResizeInProgress'), signal) : found;
    const conditionsBut = (types: string[]): object[] =>
      claim.status?.conditions?.filter(({ type }) => !types.includes(type)) ?? [];
    const secrets = await secretsAt(host, source.csi?.nodeExpandSecretRef, signal);
    try {
      await drivers
        .get(use.volume.driver)
        .call('NodeExpandVolume', { ...request, secrets, capacityRange: { requiredBytes } });
    } catch (error) {
      const status = statusOf(error);
      if (status && INFEASIBLE.includes(status) && !isRecorded) {
        const lastTransitionTime = formatTimestamp(host.clock.now());
        const condition = { type: 'NodeResizeError', status: 'True', message: messageOf(error), lastTransitionTime };
        const conditions = [...conditionsBut(['NodeResizeError']), condition];
        await patchStatus(claim, { conditions, ...inStage('NodeResizeInfeasible') }, signal);
      }
      throw error;
    }
    bytesHere = requiredBytes;
    if (isRecorded) return true;
    await patchStatus(
      claim,
      { capacity: source.capacity, conditions: conditionsBut(RESIZE_CONDITIONS), ...inStage(null) },
      signal,
    );
    return true;
  }

  async function apply(spec: VolumeSpec, signal: AbortSignal): Promise<void> {
    const step = (outcome: string): string => `MountVolume.NodeExpandVolume ${outcome} for volume "${spec.name}"`;
    try {
      if (!(await users.inTurn(use, signal, () => expand(spec, signal)))) return;
      host.recordEvent(pod, {
        type: 'Normal',
        reason: 'FileSystemResizeSuccessful',
        message: `${step('succeeded')} ${host.node.name}`,
      });
    } catch (error) {
      signal.throwIfAborted();
      host.recordEvent(pod, {
        type: 'Warning',
        reason: 'FileSystemResizeFailed',
        message: `${step('failed')} : ${messageOf(error)}`,
      });
    }
  }

  return {
    apply,
    check: async (signal) => apply(await readClaim(host, pod, claimName, signal), signal),
  };
}
