import { PodwrightError, type Quantity } from '@podwright/contracts';
import { parseQuantity } from './quantity';

/** The kubelet's `evictionHard`, by signal. */
export const DEFAULT_HARD_THRESHOLDS: Readonly<Record<string, string>> = {
  'memory.available': '100Mi',
  'nodefs.available': '10%',
  'nodefs.inodesFree': '5%',
  'imagefs.available': '15%',
  'imagefs.inodesFree': '5%',
};

/** Reads a quantity or a percentage, as the amount that it is of a capacity. The error for a bad one names `field`. */
export function parseThreshold(field: string, written: Quantity): (capacity: number) => number {
  const text = String(written);
  const isShare = text.endsWith('%');
  let value = NaN;
  try {
    value = parseQuantity(isShare ? text.slice(0, -1) : text);
  } catch {
    // It is reported below.
  }
  if (value >= 0 && !isShare) return () => Math.ceil(value);
  if (value >= 0 && value <= 100) return (capacity) => Math.floor((capacity * value) / 100);
  const expected = value < 0 ? 'not be negative' : 'be a quantity, such as 100Mi, or a percentage up to 100%';
  throw new PodwrightError('invalid-config', `${field} must ${expected}. It is ${JSON.stringify(text)}.`);
}
