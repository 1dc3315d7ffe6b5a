import { PodwrightError, type Pod } from '@podwright/contracts';
import type { SetupDeps } from '../deps';
import type { TokenSource } from './projection';

export interface Tokens {
  /** The last one, until it is due to be renewed. */
  get(source: TokenSource, pod: Pod, signal: AbortSignal): Promise<string>;
  /** When the next is due, on the monotonic scale. Infinity if there are none. */
  nextRenewal(): number;
}

const DEFAULT_LIFE_SECONDS = 3600;
const LONGEST_USE_MS = 24 * 3600_000;
// A node whose clock runs ahead sees every token as expired, and must not ask without pause.
const SHORTEST_USE_MS = 10_000;

/** The tokens of one volume. Each is renewed at four fifths of its life, or after a day. */
export function createTokens({ objects, clock }: SetupDeps): Tokens {
  const tokens = new Map<TokenSource, { token: string; renewAt: number }>();
  return {
    async get(source, pod, signal) {
      const last = tokens.get(source);
      if (last && clock.monotonic() < last.renewAt) return last.token;
      if (!objects?.token) throw new PodwrightError('unsupported', 'Only a cluster issues service account tokens');
      const expirationSeconds = source.expirationSeconds ?? DEFAULT_LIFE_SECONDS;
      const { token, expiresAt } = await objects.token({ audience: source.audience, expirationSeconds }, pod, signal);
      const lifeMs = Math.min(expiresAt - clock.now(), expirationSeconds * 1000);
      const useMs = Math.min(Math.max(lifeMs * 0.8, SHORTEST_USE_MS), LONGEST_USE_MS);
      tokens.set(source, { token, renewAt: clock.monotonic() + useMs });
      return token;
    },
    nextRenewal: () => Math.min(...[...tokens.values()].map(({ renewAt }) => renewAt)),
  };
}
