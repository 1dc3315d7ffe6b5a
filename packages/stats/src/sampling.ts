import { messageOf, withDeadline, type PluginHost } from '@podwright/contracts';

export type SamplingHost = Pick<PluginHost, 'clock' | 'log'>;

/** A measurement that is made when someone asks, and shared by all who ask while it is fresh. */
export interface Sampled<T> {
  /** If a measurement fails, the one before it stays. */
  readonly latest: T | undefined;
  /** Resolves once a measurement no older than this has ended. It never rejects. */
  refresh(maxAgeMs: number): Promise<void>;
}

const ANSWER_TIMEOUT_MS = 2000;

export function sampled<T>({ clock, log }: SamplingHost, what: string, measure: () => Promise<T>): Sampled<T> {
  let latest: T | undefined;
  let beganAt = -Infinity;
  let running: Promise<void> | undefined;

  async function run(): Promise<void> {
    beganAt = clock.monotonic();
    try {
      latest = await measure();
    } catch (error) {
      log.debug(`Cannot measure ${what}`, { error: messageOf(error) });
    }
  }

  return {
    get latest() {
      return latest;
    },
    async refresh(maxAgeMs) {
      if (clock.monotonic() - beganAt >= maxAgeMs) running ??= run().finally(() => (running = undefined));
      await running;
    },
  };
}

/** Waits for measurements as long as an asker should. Those that take longer go on, for the next asker. */
export async function waitBriefly(
  { clock }: SamplingHost,
  work: Promise<unknown>[],
  signal: AbortSignal,
): Promise<void> {
  const settled = Promise.allSettled(work);
  const deadline = { clock, ms: ANSWER_TIMEOUT_MS, signal, what: 'Measuring' };
  await withDeadline(deadline, () => settled).catch(() => signal.throwIfAborted());
}
