import { onAbort } from '@podwright/contracts';
import { FAMILIES } from './families';
import { createHistogram, formatFamily, observe } from './text-format';

// Each sample wakes an idle agent, so they are far apart.
const SAMPLE_MS = 250;

export interface ProcessMetrics {
  /** Samples the event loop's delay until the signal aborts. */
  start(signal: AbortSignal): void;
  format(): string;
}

export function createProcessMetrics(): ProcessMetrics {
  const loopDelay = createHistogram(FAMILIES.loopDelaySeconds);
  return {
    // On Node's own timers: the delay is the process's, whichever clock the agent was given.
    start(signal) {
      let last = performance.now();
      const timer = setInterval(() => {
        const now = performance.now();
        observe(loopDelay, Math.max(0, now - last - SAMPLE_MS) / 1000);
        last = now;
      }, SAMPLE_MS).unref();
      onAbort(signal, () => clearInterval(timer));
    },
    format() {
      const { user, system } = process.cpuUsage();
      const { rss, heapUsed } = process.memoryUsage();
      return [
        formatFamily(FAMILIES.cpuSeconds, [[{}, (user + system) / 1e6]]),
        formatFamily(FAMILIES.residentBytes, [[{}, rss]]),
        formatFamily(FAMILIES.startTime, [[{}, performance.timeOrigin / 1000]]),
        formatFamily(FAMILIES.heapBytes, [[{}, heapUsed]]),
        formatFamily(FAMILIES.loopDelaySeconds, [[{}, loopDelay]]),
      ].join('');
    },
  };
}
