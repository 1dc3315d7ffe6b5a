import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { QosClass } from '@podwright/contracts';
import { fileName } from './layout';

export type CgroupDriverName = 'cgroupfs' | 'systemd';

/** The steps from the root, such as `['kubepods', 'burstable', 'pod1234']`. */
export type CgroupName = string[];

export interface CgroupHierarchies {
  mountPoint: string;
  isV2: boolean;
  /** The top folder of each hierarchy. v2 has one. */
  roots: string[];
  /** The folder that has a controller's files for the cgroup at `path`. It need not exist. */
  folderOf(controller: string, path: string): string;
}

/** Throws if nothing is at the mount point. A machine that mounts both versions counts as v1, which has the controllers. */
export function findCgroupHierarchies(mountPoint: string = '/sys/fs/cgroup'): CgroupHierarchies {
  const isV2 = existsSync(join(mountPoint, 'cgroup.controllers'));
  const folders = readdirSync(mountPoint, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return {
    mountPoint,
    isV2,
    roots: isV2 ? [mountPoint] : folders.map(({ name }) => join(mountPoint, name)),
    folderOf: (controller, path) => join(mountPoint, isV2 ? '' : controller, path),
  };
}

/** The cgroup that holds the pods of a class. That of `Guaranteed` is `kubepods`, which holds the other two as well. */
export function qosCgroupName(qos: QosClass, cgroupRoot: string = '/'): CgroupName {
  return [...cgroupRoot.split('/').filter(Boolean), 'kubepods', ...(qos === 'Guaranteed' ? [] : [qos.toLowerCase()])];
}

export function podCgroupName(uid: string, qos: QosClass, cgroupRoot?: string): CgroupName {
  return [...qosCgroupName(qos, cgroupRoot), `pod${fileName(uid)}`];
}

/** From the root of a hierarchy: `/kubepods/pod1`, or `/kubepods.slice/kubepods-pod1.slice`. */
export function cgroupPath(name: CgroupName, driver: CgroupDriverName): string {
  // A slice's name holds its ancestors', joined by dashes. So a dash within a step must be something else.
  const steps = name.map((step) => step.replaceAll('-', '_'));
  const slices = steps.map((_, index) => `${steps.slice(0, index + 1).join('-')}.slice`);
  return `/${(driver === 'systemd' ? slices : name).join('/')}`;
}
