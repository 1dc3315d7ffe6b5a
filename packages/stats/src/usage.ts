import type { InstanceUsage } from '@podwright/contracts';
import type { Cpu, DiskIo, Memory } from './kernel/cgroups';
import type { Kernel } from './kernel/kernel';

/** What a container, a pod or the node uses at one moment. */
export interface Usage {
  /** In milliseconds since the epoch. */
  at: number;
  /** Absent if the figures are not one cgroup's. */
  cgroup?: string;
  cpu?: Cpu;
  /** The recent rate. */
  nanoCores?: number;
  memory?: Memory;
  io: DiskIo[];
  processes?: number;
}

/** How far back a rate looks at the least, once it can. */
const RATE_WINDOW_MS = 10_000;
/** Over less than this, a throttled container's rate is mostly noise. */
const SHORTEST_RATE_MS = 500;

export function readCgroup({ cgroups }: Kernel, cgroup: string, at: number): Usage | undefined {
  const [cpu, memory] = [cgroups?.cpu(cgroup), cgroups?.memory(cgroup)];
  if (!cgroups || (!cpu && !memory)) return undefined;
  const io = cgroups.io(cgroup).filter(({ reads, writes }) => reads + writes > 0);
  return { at, cgroup, cpu, memory, io, processes: cgroups.processes(cgroup) };
}

export function fromRuntime({ cpuNanoseconds, workingSetBytes }: InstanceUsage, at: number): Usage {
  return { at, cpu: { nanoseconds: cpuNanoseconds }, memory: { workingSet: workingSetBytes }, io: [] };
}

/** Nothing if any part is unknown, or there is none. */
export function total<T>(parts: T[], figure: (part: T) => number | undefined): number | undefined {
  const figures = parts.flatMap((part) => figure(part) ?? []);
  return figures.length > 0 && figures.length === parts.length ? figures.reduce((a, b) => a + b) : undefined;
}

/** For a pod that has no cgroup of its own. */
export function sumOf(parts: Usage[]): Usage | undefined {
  if (parts.length === 0) return undefined;
  const ofMemory = (key: keyof Memory): number | undefined => total(parts, ({ memory }) => memory?.[key]);
  const nanoseconds = total(parts, ({ cpu }) => cpu?.nanoseconds);
  const workingSet = ofMemory('workingSet');
  const additive = ['usage', 'activeFile', 'rss', 'cache', 'swap', 'pageFaults', 'majorPageFaults'] as const;
  const rest = Object.fromEntries(additive.map((key) => [key, ofMemory(key)]));
  return {
    at: Math.min(...parts.map(({ at }) => at)),
    cpu: nanoseconds === undefined ? undefined : { nanoseconds },
    nanoCores: total(parts, ({ nanoCores }) => nanoCores),
    memory: workingSet === undefined ? undefined : { workingSet, ...rest },
    io: [],
    processes: total(parts, ({ processes }) => processes),
  };
}

/** Adds the rate of CPU use to each reading of one subject, given the time on the monotonic scale. */
export type AddRate = (usage: Usage | undefined, now: number) => Usage | undefined;

/** The rate is since the last reading that is ten seconds old, or else since the first, which may be its start. */
export function createRate(startedAt?: number): AddRate {
  let history: { now: number; nanoseconds: number }[] | undefined;
  return (usage, now) => {
    if (!usage?.cpu) return usage;
    const { nanoseconds } = usage.cpu;
    history ??= startedAt === undefined ? [] : [{ now: now - (usage.at - startedAt), nanoseconds: 0 }];
    // The counter begins again if its cgroup is made anew.
    if (nanoseconds < (history.at(-1)?.nanoseconds ?? 0)) history = [];
    while (history[1] && now - history[1].now >= RATE_WINDOW_MS) history.shift();
    const [base] = history;
    if (now - (history.at(-1)?.now ?? -Infinity) >= SHORTEST_RATE_MS) history.push({ now, nanoseconds });
    if (!base || now - base.now < SHORTEST_RATE_MS) return usage;
    return { ...usage, nanoCores: Math.round(((nanoseconds - base.nanoseconds) * 1000) / (now - base.now)) };
  };
}
