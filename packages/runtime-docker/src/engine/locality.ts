import { readFile } from 'node:fs/promises';
import { release } from 'node:os';
import { PodwrightError } from '@podwright/contracts';
import type { DockerOptions } from '../options';
import type { Daemon, DaemonInfo } from './daemon';

/** What this process shares with the containers. Docker may be in a virtual machine, or in a user's own namespaces. */
export interface Locality {
  /** Whether the addresses of containers cannot be dialled from here. */
  needsRelays(signal: AbortSignal): Promise<boolean>;
  /** Whether a process ID from the daemon means the same here, which it proves by lying in the container's cgroup. */
  isLocalProcess(pid: number, containerId: string): Promise<boolean>;
  /** The nearest OOM score adjustment that a container may be given. */
  allowedOomScore(wanted: number): Promise<number>;
}

const CAP_SYS_RESOURCE = 24n;

const readProc = (path: string): Promise<string> => readFile(`/proc/${path}`, 'utf8').catch(() => '');

export function createLocality(daemon: Daemon, { relayPorts, env = process.env }: DockerOptions): Locality {
  const forced = relayPorts ?? readSwitch(env.PODWRIGHT_DOCKER_RELAY);
  let oomFloor: Promise<number> | undefined;
  return {
    needsRelays: async (signal) => forced ?? isOutOfReach(await daemon.info(signal), release()),
    isLocalProcess: async (pid, containerId) =>
      !forced && pid > 1 && (await readProc(`${pid}/cgroup`)).includes(containerId),
    allowedOomScore: async (wanted) => Math.max(wanted, await (oomFloor ??= readOomFloor())),
  };
}

export function isInVirtualMachine({ KernelVersion, OperatingSystem = '' }: DaemonInfo, ownKernel: string): boolean {
  // Under WSL, Docker Desktop shares the kernel but not the network.
  return KernelVersion !== ownKernel || OperatingSystem.includes('Docker Desktop');
}

export function isOutOfReach(info: DaemonInfo, ownKernel: string): boolean {
  const isRootless = (info.SecurityOptions ?? []).some((option) => option.includes('name=rootless'));
  return isRootless || isInVirtualMachine(info, ownKernel);
}

function readSwitch(value: string | undefined): boolean | undefined {
  if (!value) return undefined;
  if (/^(1|true|0|false)$/.test(value)) return value === '1' || value === 'true';
  throw new PodwrightError('invalid-config', `PODWRIGHT_DOCKER_RELAY is ${JSON.stringify(value)}. Set it to 1 or 0.`);
}

/** On a node that is itself a container, nothing may lower its score, and a container that asks does not start. */
async function readOomFloor(): Promise<number> {
  const bounding = /^CapBnd:\s*(\w+)/m.exec(await readProc('self/status'))?.[1];
  const mayLower = !bounding || (BigInt(`0x${bounding}`) >> CAP_SYS_RESOURCE) & 1n;
  return mayLower ? -1000 : Number(await readProc('self/oom_score_adj'));
}
