import { onAbort, type Cancel } from '@podwright/contracts';
import { logFailure, type Scope } from './scope';

export interface Reconciler {
  /** Asks for a pass. Resolves when that pass has ended, well or not, or at once if it must wait out a failure. */
  wake(key: string): Promise<void>;
}

export interface ReconcilerOptions {
  /** Completes "Cannot …" in the log. */
  describe(key: string): string;
  /** Brings the actual state to the wanted one. It may give the milliseconds until the next pass, unless woken sooner. */
  reconcile(key: string): Promise<number | void>;
}

interface Entry {
  dirty: boolean;
  failures: number;
  running?: Promise<void>;
  cancelTimer?: Cancel;
}

/** Passes for one key never overlap, wakes during a pass come to one more, and a pass that fails is tried again. */
export function createReconciler({ clock, log, signal }: Scope, options: ReconcilerOptions): Reconciler {
  const entries = new Map<string, Entry>();
  onAbort(signal, () => entries.forEach((entry) => entry.cancelTimer?.()));

  async function drain(key: string, entry: Entry): Promise<void> {
    let waitMs: number | void;
    do {
      entry.dirty = false;
      try {
        waitMs = await options.reconcile(key);
        entry.failures = 0;
      } catch (error) {
        waitMs = signal.aborted ? undefined : logFailure(log, options.describe(key), error, ++entry.failures);
      }
    } while (entry.dirty && entry.failures === 0 && !signal.aborted);
    entry.running = undefined;
    if (waitMs === undefined || signal.aborted) entries.delete(key);
    else entry.cancelTimer = clock.after(waitMs, () => run(key, entry));
  }

  function run(key: string, entry: Entry): void {
    entry.cancelTimer?.();
    // Begun in a microtask, so that a pass which wakes its own key finds itself running.
    entry.running = Promise.resolve().then(() => drain(key, entry));
  }

  return {
    async wake(key) {
      if (signal.aborted) return;
      const entry = entries.get(key) ?? { dirty: false, failures: 0 };
      entries.set(key, entry);
      entry.dirty = true;
      if (!entry.running && entry.failures === 0) run(key, entry);
      await entry.running;
    },
  };
}
