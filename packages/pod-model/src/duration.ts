import { PodwrightError } from '@podwright/contracts';

const UNITS_MS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** Milliseconds from a duration as Go writes it: `250ms`, `1m30s`, `0`. Throws `invalid-argument` for anything else. */
export function parseDuration(text: string): number {
  if (text === '0') return 0;
  const part = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h)/y;
  let total = 0;
  for (let match = part.exec(text); match; match = part.exec(text)) {
    total += Number(match[1]) * UNITS_MS[match[2]!]!;
    // To the nanosecond, as Go has it: in floating point, 1.001 seconds fall short of 1001 ms.
    if (part.lastIndex === text.length && Number.isFinite(total)) return Number(total.toFixed(6));
  }
  throw new PodwrightError(
    'invalid-argument',
    `${JSON.stringify(text)} is not a duration with a unit, such as 500ms, 30s or 1m30s`,
  );
}

/** As Go writes it, to the millisecond: `250ms`, `1.5s`, `5m0s`. */
export function formatDuration(ms: number): string {
  const whole = Math.round(ms);
  if (whole === 0) return '0s';
  if (whole < 1000) return `${whole}ms`;
  const hours = Math.floor(whole / 3_600_000);
  const minutes = Math.floor(whole / 60_000) % 60;
  return `${hours ? `${hours}h` : ''}${hours || minutes ? `${minutes}m` : ''}${(whole % 60_000) / 1000}s`;
}

/** In whole seconds, as the API server keeps times. */
export function formatTimestamp(epochMs: number): string {
  return `${new Date(epochMs).toISOString().slice(0, -5)}Z`;
}
