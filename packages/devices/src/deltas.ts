import { posix } from 'node:path';
import type { Container, ContainerDelta } from '@podwright/contracts';
import type { ContainerAllocateResponse } from './generated/device-plugin';

export function deltaOf({ envs, mounts, devices, annotations, cdiDevices }: ContainerAllocateResponse): ContainerDelta {
  return {
    env: envs,
    mounts,
    devices: devices.map((device) => ({ ...device, containerPath: device.containerPath || device.hostPath })),
    annotations,
    cdiDevices: cdiDevices.map(({ name }) => name),
  };
}

/** As in the kubelet, the first to name a variable, annotation or path has it, and the pod's volumes come before all. */
export function mergeDeltas(deltas: ContainerDelta[], { volumeMounts = [] }: Container): ContainerDelta {
  const taken = new Set(volumeMounts.map(({ mountPath }) => posix.resolve('/', mountPath)));
  const claimPath = ({ containerPath }: { containerPath: string }): boolean => {
    const path = posix.resolve('/', containerPath);
    return !taken.has(path) && Boolean(taken.add(path));
  };
  const joined = (field: 'env' | 'annotations'): Record<string, string> =>
    deltas.reduce<Record<string, string>>((soFar, delta) => ({ ...delta[field], ...soFar }), {});
  return {
    env: joined('env'),
    annotations: joined('annotations'),
    devices: deltas.flatMap(({ devices = [] }) => devices).filter(claimPath),
    mounts: deltas.flatMap(({ mounts = [] }) => mounts).filter(claimPath),
    cdiDevices: [...new Set(deltas.flatMap(({ cdiDevices = [] }) => cdiDevices))],
  };
}
