// What a process and its children cost, from /proc.
import { readdirSync, readFileSync } from 'node:fs';
import { hasCode } from '@podwright/contracts';

const proc = (path: string) => readFileSync(`/proc/${path}`, 'utf8');
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** An agent's helpers come and go, so one may end between being listed and being read. */
function ofEach(pids: number[], read: (pid: number) => number[]): number[] {
  return pids.flatMap((pid) => {
    try {
      return read(pid);
    } catch (error) {
      if (hasCode(error, 'ENOENT', 'ESRCH')) return [];
      throw error;
    }
  });
}

const childrenOf = (pid: number) =>
  ofEach(readdirSync(`/proc/${pid}/task`).map(Number), (task) =>
    proc(`${pid}/task/${task}/children`).split(' ').filter(Boolean).map(Number),
  );

export const family = (pid: number): number[] => [pid, ...ofEach(childrenOf(pid), family)];

/** User and system time, that of children which have ended included. */
export const cpuSeconds = (pids: number[]) =>
  sum(ofEach(pids, (pid) => proc(`${pid}/stat`).split(') ')[1].split(' ').slice(11, 15).map(Number))) / 100;

/** The time of all cores together since boot, less what a hypervisor kept from them. */
export function machineSeconds() {
  const [user, nice, system, idle, waiting, ...interrupts] = proc('stat').split(/\s+/, 8).slice(1).map(Number);
  return { busy: sum([user, nice, system, ...interrupts]) / 100, idle: (idle + waiting) / 100 };
}

export const rssMiB = (pids: number[]) =>
  sum(ofEach(pids, (pid) => [Number(/VmRSS:\s+(\d+)/.exec(proc(`${pid}/status`))?.[1] ?? 0)])) / 1024;

/** containerd and its shims, or dockerd. */
export const runtimeProcesses = () =>
  ofEach(readdirSync('/proc').map(Number).filter(Boolean), (pid) =>
    /^(containerd|dockerd)/.test(proc(`${pid}/comm`)) ? [pid] : [],
  );
