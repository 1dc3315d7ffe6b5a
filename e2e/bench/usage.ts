// What a process and its children cost, from /proc.
import { readdirSync, readFileSync } from 'node:fs';

const proc = (path: string) => readFileSync(`/proc/${path}`, 'utf8');
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

export function family(pid: number): number[] {
  const children = readdirSync(`/proc/${pid}/task`).flatMap((task) => proc(`${pid}/task/${task}/children`).split(' '));
  return [pid, ...children.filter(Boolean).map(Number).flatMap(family)];
}

/** User and system time, that of children which have ended included. */
export const cpuSeconds = (pids: number[]) =>
  sum(pids.flatMap((pid) => proc(`${pid}/stat`).split(') ')[1].split(' ').slice(11, 15).map(Number))) / 100;

export const rssMiB = (pids: number[]) =>
  sum(pids.map((pid) => Number(/VmRSS:\s+(\d+)/.exec(proc(`${pid}/status`))?.[1] ?? 0))) / 1024;
