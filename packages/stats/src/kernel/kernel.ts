import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { findCgroupHierarchies } from '@podwright/machine';
import { createCgroups, type Cgroups } from './cgroups';
import { readLink, readNames, readNumber, readRows, readTable, readText } from './files';

export interface Traffic {
  bytes: number;
  packets: number;
  errors: number;
  dropped: number;
}

export interface NetworkInterface {
  name: string;
  receive: Traffic;
  transmit: Traffic;
}

/** What Linux tells through `/proc` and `/sys`. On another system everything is unknown. */
export interface Kernel {
  cgroups?: Cgroups;
  /** The cgroup that is named after this ID, if the process is in it or below it. */
  cgroupOf(pid: number, id: string): string | undefined;
  /** The processes in the one cgroup right below `parent` that is named after this ID. */
  pidsBelow(parent: string, id: string): number[];
  /** Whether all are seen to be in one network namespace. */
  shareNetwork(pids: number[]): boolean;
  /** Those of the process's network namespace, but for loopback and the host's ends of pods' links. */
  interfacesOf(pid: number | 'self'): NetworkInterface[];
  /** In bytes. */
  memory(): { total: number; swapTotal: number; swapFree: number } | undefined;
  tasks(): { limit: number; count: number } | undefined;
  /** Such as `/dev/sda`, for `8:0`. */
  deviceName(device: string): string;
}

const IGNORED_INTERFACES = /^(lo$|veth|docker|nerdctl)/;
// A pod that may administer its network chooses how many there are.
const MAX_INTERFACES = 64;

function toInterface(line: string): NetworkInterface {
  const [name = '', counters = ''] = line.split(':').map((part) => part.trim());
  const numbers = counters.split(/\s+/).map(Number);
  const traffic = ([bytes = 0, packets = 0, errors = 0, dropped = 0]: number[]): Traffic => ({
    bytes,
    packets,
    errors,
    dropped,
  });
  return { name, receive: traffic(numbers), transmit: traffic(numbers.slice(8)) };
}

export function createKernel(root: string = '/'): Kernel {
  const proc = (path: string): string => join(root, 'proc', path);
  const mountPoint = join(root, 'sys/fs/cgroup');
  const hierarchies = existsSync(mountPoint) ? findCgroupHierarchies(mountPoint) : undefined;
  const membership = hierarchies?.isV2 ? /^0::(.*)$/m : /^\d+:(?:\w+,)*memory(?:,\w+)*:(.*)$/m;

  return {
    cgroups: hierarchies && createCgroups(hierarchies),
    cgroupOf(pid, id) {
      const steps = membership.exec(readText(proc(`${pid}/cgroup`)) ?? '')?.[1]?.split('/') ?? [];
      const own = steps.findIndex((step) => step.includes(id));
      // One outside this process's cgroup namespace begins with `/..`.
      return own === -1 || steps.includes('..') ? undefined : steps.slice(0, own + 1).join('/');
    },
    pidsBelow(parent, id) {
      if (!hierarchies) return [];
      const folder = hierarchies.folderOf('memory', parent);
      const [name, another] = readNames(folder).filter((each) => each.includes(id));
      return name && !another ? readRows(join(folder, name, 'cgroup.procs')).map(([pid]) => Number(pid)) : [];
    },
    shareNetwork(pids) {
      const namespaces = new Set(pids.map((pid) => readLink(proc(`${pid}/ns/net`))));
      return namespaces.size === 1 && !namespaces.has(undefined);
    },
    interfacesOf(pid) {
      const lines = readText(proc(`${pid}/net/dev`))?.split('\n') ?? [];
      const interfaces = lines.filter((line) => line.includes(':')).map(toInterface);
      return interfaces.filter(({ name }) => !IGNORED_INTERFACES.test(name)).slice(0, MAX_INTERFACES);
    },
    memory() {
      const { 'MemTotal:': total, 'SwapTotal:': swapTotal = 0, 'SwapFree:': swapFree = 0 } = readTable(proc('meminfo'));
      return total ? { total: total * 1024, swapTotal: swapTotal * 1024, swapFree: swapFree * 1024 } : undefined;
    },
    tasks() {
      const limits = ['pid_max', 'threads-max'].flatMap((name) => readNumber(proc(`sys/kernel/${name}`)) ?? []);
      const count = Number(readRows(proc('loadavg'))[0]?.[3]?.split('/')[1]);
      return limits.length > 0 && count ? { limit: Math.min(...limits), count } : undefined;
    },
    deviceName(device) {
      const name = /^DEVNAME=(.+)$/m.exec(readText(join(root, 'sys/dev/block', device, 'uevent')) ?? '')?.[1];
      return name ? `/dev/${name}` : device;
    },
  };
}
