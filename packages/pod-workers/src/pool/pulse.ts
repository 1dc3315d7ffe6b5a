import type { Clock, Runtime } from '@podwright/contracts';

/** Resolves to how many milliseconds the runtime took over a call that should be quick: Infinity if it failed. */
export type Pulse = () => Promise<number>;

/** A caller joins the call that is under way, so one who comes just before a thaw still learns of the whole freeze. */
export function createPulse(runtime: Runtime, clock: Clock, signal: AbortSignal): Pulse {
  let underWay: Promise<number> | undefined;

  async function take(): Promise<number> {
    const asked = clock.monotonic();
    const tookMs = await runtime.info(signal).then(
      () => clock.monotonic() - asked,
      () => Infinity,
    );
    underWay = undefined;
    return tookMs;
  }

  return () => (underWay ??= take());
}
