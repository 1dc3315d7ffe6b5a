import type { Clock, Runtime } from '@podwright/contracts';

/** Resolves to how many milliseconds the runtime took over a call that should be quick: Infinity if it failed. */
export type RuntimeLatency = () => Promise<number>;

/** Callers share the call that is under way, so one that asks near the end of a stall gets its whole length. */
export function createRuntimeLatency(runtime: Runtime, clock: Clock, signal: AbortSignal): RuntimeLatency {
  let underWay: Promise<number> | undefined;

  async function measure(): Promise<number> {
    const began = clock.monotonic();
    const tookMs = await runtime.info(signal).then(
      () => clock.monotonic() - began,
      () => Infinity,
    );
    underWay = undefined;
    return tookMs;
  }

  return () => (underWay ??= measure());
}
