import { onAbort, type Cancel, type ProbeResult } from '@podwright/contracts';
import { startAttempt } from '../scheduling/attempt';
import { deps, prepare } from './prepare';
import type { AnyTarget, TargetOptions } from './target';
import { optionsShape, positiveMs } from './validate';

export interface ProbeOptions extends TargetOptions {
  /** In place of the target's own timeout, which is one second unless it says otherwise. */
  timeoutMs?: number;
}

const checkOptions = /* @__PURE__ */ optionsShape({ timeoutMs: positiveMs });

/**
 * Makes one attempt, now. A sick target is a result; only an abort rejects.
 * A malformed target or option throws at once, with the code `invalid-probe`.
 */
export function probe(target: AnyTarget, options: ProbeOptions = {}): Promise<ProbeResult> {
  checkOptions(options, 'options');
  const { check } = prepare(target, options, { path: 'target', overrides: { timeoutMilliseconds: options.timeoutMs } });
  return abortable(options.signal, (resolve) => startAttempt(deps, check, resolve));
}

/** A promise of cancellable work, which must not settle it from within `start`. The work is cancelled however it ends. */
export async function abortable<T>(
  signal: AbortSignal | undefined,
  start: (resolve: (value: T) => void, reject: (error: unknown) => void) => Cancel,
): Promise<T> {
  signal?.throwIfAborted();
  const cancels: Cancel[] = [];
  try {
    return await new Promise<T>((resolve, reject) => {
      cancels.push(start(resolve, reject));
      cancels.push(onAbort(signal, () => reject(signal?.reason as Error)));
    });
  } finally {
    for (const cancel of cancels) cancel();
  }
}
