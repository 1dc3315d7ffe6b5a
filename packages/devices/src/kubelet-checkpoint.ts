import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { messageOf, type PluginHost } from '@podwright/contracts';
import { createCodec } from '@podwright/grpc-wire';
import { ignoreMissing } from '@podwright/machine';
import { deltaOf } from './deltas';
import { schema, type ContainerAllocateResponse } from './generated/device-plugin';
import { nodeRecord, updateNodeRecord, type DeviceRef, type NodeRecord, type PodAllocations } from './records';

interface Checkpoint {
  Data: { PodDeviceEntries: Entry[] | null; RegisteredDevices: Record<string, string[] | null> | null };
}

interface Entry {
  PodUID: string;
  ContainerName: string;
  ResourceName: string;
  /** By NUMA node, or `-1` for none. A device is listed under each of its nodes. */
  DeviceIDs: Record<string, string[]>;
  AllocResp: string | null;
}

/**
 * Takes over the kubelet's allocations, once for each version of its file: read again, the file would give back
 * devices that have since gone to other pods. The file itself is left as it is.
 */
export async function inheritFromKubelet(host: PluginHost, file: string): Promise<void> {
  try {
    const text = await readFile(file, 'utf8').catch(ignoreMissing);
    if (text === undefined) return;
    const kubeletCheckpoint = createHash('sha256').update(text).digest('hex');
    if (kubeletCheckpoint === nodeRecord(host).kubeletCheckpoint) return;
    const { inherited, resources } = parseCheckpoint(text);
    // The kubelet has run since Podwright last did, so its word on these pods is the newer.
    await Promise.all(Object.keys(inherited).map((uid) => host.state.set(uid, undefined)));
    await updateNodeRecord(host, {
      kubeletCheckpoint,
      inherited,
      resources: { ...resources, ...nodeRecord(host).resources },
    });
  } catch (error) {
    host.log.warn("The kubelet's device checkpoint cannot be read", { file, error: messageOf(error) });
  }
}

// The file's checksum is of Go's rendering of the data, which only Go can make, so it is not checked.
function parseCheckpoint(text: string): Required<Pick<NodeRecord, 'inherited' | 'resources'>> {
  const { Data } = JSON.parse(text) as Checkpoint;
  const codec = createCodec(schema);
  const pods: Record<string, PodAllocations> = {};
  for (const { PodUID, ContainerName, ResourceName, DeviceIDs, AllocResp } of Data.PodDeviceEntries ?? []) {
    const response = codec.decode('ContainerAllocateResponse', Buffer.from(AllocResp ?? '', 'base64'));
    ((pods[PodUID] ??= {})[ResourceName] ??= []).push({
      container: ContainerName,
      devices: devicesOf(DeviceIDs),
      delta: deltaOf(response as ContainerAllocateResponse),
    });
  }
  const resources = Object.entries(Data.RegisteredDevices ?? {}).map(
    ([name, healthy]) => [name, { capacity: healthy?.length ?? 0, preStartRequired: false }] as const,
  );
  return { inherited: pods, resources: Object.fromEntries(resources) };
}

function devicesOf(byNode: Entry['DeviceIDs']): DeviceRef[] {
  const nodes = Object.keys(byNode).filter((node) => node !== '-1');
  return [...new Set(Object.values(byNode).flat())].map((id) => ({
    id,
    numaNodes: nodes.filter((node) => byNode[node]!.includes(id)).map(Number),
  }));
}
