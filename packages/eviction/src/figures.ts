import type { Measured } from '@podwright/contracts';

/** For what is read from the kernel on demand. */
export const MAX_AGE_MS = 5000;
/** For folders, which are walked, and for layers, which the runtime measures on a schedule of its own. */
export const MAX_WALK_AGE_MS = 60_000;

/** The figure, unless it is stale. One from the future was read before the clock was set back. */
export function ifFresh<T extends Measured>(figure: T | undefined, now: number, maxAgeMs: number): T | undefined {
  return figure && Math.abs(now - Date.parse(figure.time)) <= maxAgeMs ? figure : undefined;
}

export const sum = (amounts: (number | undefined)[]): number =>
  amounts.reduce<number>((total, amount = 0) => total + amount, 0);

const BINARY = ['Ki', 'Mi', 'Gi', 'Ti'].map((suffix, index) => ({ suffix, size: 1024 ** (index + 1) }));
const DECIMAL = ['k', 'M', 'G', 'T'].map((suffix, index) => ({ suffix, size: 1000 ** (index + 1) }));

/** The shortest quantity that is exactly this amount, such as `10Mi` or `2G`. */
export const formatQuantity = (amount: number): string => shortestIn([...BINARY, ...DECIMAL], amount);

/** The kubelet writes what it has measured in binary units, even where a decimal one is shorter. */
export const formatMeasured = (amount: number): string => shortestIn(BINARY, amount);

function shortestIn(units: typeof BINARY, amount: number): string {
  return units
    .filter(({ size }) => amount % size === 0)
    .map(({ suffix, size }) => `${amount / size}${suffix}`)
    .reduce((shortest, each) => (each.length < shortest.length ? each : shortest), String(amount));
}

/** Rounded for a reader, such as `23.4Mi`. */
export function formatBytes(bytes: number): string {
  const unit = BINARY.findLast(({ size }) => bytes >= size);
  return unit ? `${Number((bytes / unit.size).toFixed(1))}${unit.suffix}` : String(bytes);
}
