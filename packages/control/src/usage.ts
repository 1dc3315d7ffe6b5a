import { sleep, STATS, type CpuStats, type PluginHost } from '@podwright/contracts';
import type { PodUsage } from './protocol';

// A whole number of the kernel's 100 ms quota periods, so that a throttled pod shows its limit.
const RATE_WINDOW_MS = 300;

function coresBetween(before?: CpuStats, after?: CpuStats): number | undefined {
  if (!before || !after) return undefined;
  const ms = Date.parse(after.time) - Date.parse(before.time);
  const used = after.usageCoreNanoSeconds - before.usageCoreNanoSeconds;
  return ms > 0 && used >= 0 ? used / 1e6 / ms : undefined;
}

/** What each pod uses now. A summary's own rate reaches back to the last time that anyone asked, so it takes two. */
export async function* measurePods(host: PluginHost, signal: AbortSignal): AsyncGenerator<PodUsage> {
  const stats = host.find(STATS);
  const options = { onlyCpuAndMemory: true, maxAgeMs: 0, signal };
  const first = (await stats?.summary(options))?.pods;
  if (!stats || !first?.length) return;
  const before = new Map(first.map(({ podRef, cpu }) => [podRef.uid, cpu]));
  await sleep(host.clock, RATE_WINDOW_MS, signal);
  for (const { podRef, cpu, memory } of (await stats.summary(options)).pods) {
    const { uid } = podRef;
    yield { uid, cores: coresBetween(before.get(uid), cpu), memoryBytes: memory?.workingSetBytes };
  }
}
