import type { Backoff } from '@podwright/contracts';
import type { Run } from './record';

/** An instance that ran for this long wipes the slate. */
const HEALTHY_RUN_MS = 600_000;

/** The restarts in a row that count against the instance that follows `run`. A new image starts afresh. */
export function restartsAgainst({ startedAtAge, exitedAtAge, hash, streak }: Run, nextHash: string): number {
  const ranMs = startedAtAge === undefined || exitedAtAge === undefined ? 0 : exitedAtAge - startedAtAge;
  return ranMs > HEALTHY_RUN_MS || nextHash !== hash ? 0 : streak;
}

/** The first restart is immediate. */
export function backoffDelay(restarts: number, { initialMs, maxMs }: Backoff): number {
  return restarts === 0 ? 0 : Math.min(initialMs * 2 ** (restarts - 1), maxMs);
}
