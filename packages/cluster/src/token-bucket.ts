import type { Clock } from '@podwright/contracts';

export interface TokenBucket {
  /** How long until it holds this many tokens. */
  waitMs(tokens: number): number;
  take(): void;
}

export function createTokenBucket(
  clock: Clock,
  { burst, perSecond }: { burst: number; perSecond: number },
): TokenBucket {
  const intervalMs = perSecond > 0 ? 1000 / perSecond : 0;
  let fullAt = -Infinity;
  return {
    waitMs: (tokens) => Math.max(0, fullAt - (burst - tokens) * intervalMs - clock.monotonic()),
    take() {
      fullAt = Math.max(fullAt, clock.monotonic()) + intervalMs;
    },
  };
}
