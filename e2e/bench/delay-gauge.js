// Preloaded into the agent. At SIGUSR2 it writes the event loop's longest delay since the last one, in milliseconds.
import { renameSync, writeFileSync } from 'node:fs';
import { monitorEventLoopDelay } from 'node:perf_hooks';

const RESOLUTION_MS = 5;
const file = process.env.DELAY_READING;
const delays = monitorEventLoopDelay({ resolution: RESOLUTION_MS });
delays.enable();

process.on('SIGUSR2', () => {
  writeFileSync(`${file}.tmp`, String(Math.max(0, delays.max / 1e6 - RESOLUTION_MS)));
  renameSync(`${file}.tmp`, file);
  delays.reset();
});
