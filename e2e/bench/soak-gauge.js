// Loaded into the agent by the soak. On SIGUSR2 it writes down what only the process itself can count.
import { writeFileSync } from 'node:fs';
import { queryObjects } from 'node:v8';

const sample = setTimeout(() => {});
clearTimeout(sample);

process.on('SIGUSR2', () => {
  // This collects garbage first, and also finds timers that do not keep the process alive.
  const timers = queryObjects(sample.constructor, { format: 'count' });
  writeFileSync(process.env.SOAK_READING, JSON.stringify({ timers, heap: process.memoryUsage().heapUsed }));
});
