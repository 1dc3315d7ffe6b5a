// What a race has measured so far.
import { statSync } from 'node:fs';
import { sleep } from '../kit/lab';
import type { Pod } from '../kit/pod';

const samples: Record<string, number[]> = {};

export const sample = (name: string, value: number) => (samples[name] ??= []).push(value);
export const sampleMs = (name: string, seconds: number) => sample(name, seconds * 1000);
/** When a container touched the file, on the clock of `now`. */
export const touchedAt = (pod: Pick<Pod, 'dir'>, file: string) =>
  (statSync(`${pod.dir}/${file}`).mtimeMs - performance.timeOrigin) / 1000;
/** So that nothing is measured in step with an agent's own ticks, which are this many seconds apart. */
export const anyMoment = (seconds = 1) => sleep(Math.random() * seconds);

export function printMedians() {
  const median = (values: number[]) => Math.round(values.toSorted((a, b) => a - b)[(values.length - 1) >> 1]);
  console.log(
    JSON.stringify(Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values)]))),
  );
}
