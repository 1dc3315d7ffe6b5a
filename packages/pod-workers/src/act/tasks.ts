import { isDeepStrictEqual } from 'node:util';
import { retryDelay, sleep, type Clock } from '@podwright/contracts';
import { slotOf, type Action, type PlanInput, type WaitingReason } from '../plan/action';

const LONGEST_RETRY_MS = 10_000;
/** An action that comes up again after this long is tried at once, with no back-off. */
const RESET_RETRIES_AFTER_MS = 60_000;

export interface Try {
  signal: AbortSignal;
  /** How many tries in a row came before it. */
  count: number;
  setWaiting: (waiting?: WaitingReason) => void;
}

interface Task {
  action: Action;
  count: number;
  endedAt: number;
  waiting?: WaitingReason;
  /** Set while it runs. */
  controller?: AbortController;
  ended?: Promise<void>;
}

export interface Tasks {
  /** Begins the planned actions whose slots are free, and cancels those that are no longer planned. */
  follow(actions: Action[]): void;
  underWay(): PlanInput['underWay'];
  stop(): Promise<void>;
}

interface TasksOptions {
  clock: Clock;
  /** Resolves once the worker's state shows the action's effect. It must not reject. */
  attempt: (action: Action, thisTry: Try) => Promise<void>;
  onChange: () => void;
}

/** Keeps a pod's actions in step with its plan. An action that is still planned after it ran is tried again, with back-off. */
export function createTasks({ clock, attempt, onChange }: TasksOptions): Tasks {
  const slots = new Map<string, Task>();

  async function run(task: Task, signal: AbortSignal): Promise<void> {
    const setWaiting = (waiting?: WaitingReason): void => {
      if (signal.aborted || isDeepStrictEqual(waiting, task.waiting)) return;
      task.waiting = waiting;
      onChange();
    };
    const waitMs = task.count === 0 ? 0 : task.endedAt + retryDelay(task.count, LONGEST_RETRY_MS) - clock.monotonic();
    // It yields even with nothing to wait for, so that the worker reports on a plan before any of it is carried out.
    await (waitMs > 0 && sleep(clock, waitMs, signal).catch(() => {}));
    if (!signal.aborted) {
      await attempt(task.action, { signal, count: task.count, setWaiting });
      task.count++;
      task.endedAt = clock.monotonic();
    }
    task.controller = undefined;
    onChange();
  }

  return {
    follow(actions) {
      const planned = new Map(actions.map((action) => [slotOf(action), action]));
      for (const [slot, task] of slots) {
        if (isDeepStrictEqual(task.action, planned.get(slot))) continue;
        task.waiting = undefined;
        if (task.controller) task.controller.abort();
        else if (planned.has(slot)) slots.delete(slot);
      }
      for (const [slot, action] of planned) {
        const task = slots.get(slot) ?? { action, count: 0, endedAt: 0 };
        if (task.controller) continue;
        if (clock.monotonic() - task.endedAt > RESET_RETRIES_AFTER_MS) task.count = 0;
        task.controller = new AbortController();
        slots.set(slot, task);
        task.ended = run(task, task.controller.signal);
      }
    },
    underWay: () => [...slots.values()].filter(({ controller, waiting }) => controller ?? waiting),
    async stop() {
      for (const { controller } of slots.values()) controller?.abort();
      await Promise.all([...slots.values()].flatMap(({ ended }) => ended ?? []));
    },
  };
}
