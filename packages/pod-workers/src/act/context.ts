import { setMaxListeners } from 'node:events';
import { messageOf, withDeadline, type EventDetails, type PodSetup, type SandboxConfig } from '@podwright/contracts';
import { containersOf, SOURCE_ANNOTATION, type PodContainer } from '@podwright/pod-model';
import type { WorkerDeps } from '../options';
import type { WaitingReason } from '../plan/action';
import type { WorkerState } from '../state/state';

/** What an action has to work with. It changes the worker's state only by the facts that it returns. */
export interface ActContext {
  deps: WorkerDeps;
  /** What the worker knows now. */
  state: () => WorkerState;
  source: string;
  age: () => number;
  /** Aborts when the action is no longer planned. */
  signal: AbortSignal;
  /** Says what the action is waiting for, or that it no longer waits. */
  setWaiting: (waiting?: WaitingReason) => void;
  event: (details: EventDetails) => void;
  /** Resolves once the record, as it is now, is in the checkpoint. */
  save: () => Promise<void>;
  /** Resolves once the state shows the runtime as it was after this call. */
  relist: () => Promise<void>;
  /** Runs `work` once the pod's earlier calls to the setup have settled. */
  inTurn: <T>(work: () => Promise<T>) => Promise<T>;
}

/** A failure that users are told of: in a warning event, and as the reason that containers wait. */
export class SyncError extends Error {
  constructor(
    readonly shown: { waiting?: string; event: string; prefix?: string },
    cause: unknown,
  ) {
    super(messageOf(cause), { cause });
  }
}

export const failAs =
  (shown: SyncError['shown']) =>
  (error: unknown): never => {
    throw new SyncError(shown, error);
  };

export const SETUP_TIMEOUT_MS = 120_000;

/**
 * Rejects as soon as the action is cancelled or times out. The call itself keeps the pod's turn until it has settled,
 * so that `release` never runs beside a `prepare` that is still mounting.
 */
export function callSetup<T>(
  { deps: { setup, clock }, signal, inTurn }: ActContext,
  what: string,
  call: (setup: PodSetup, signal: AbortSignal) => Promise<T>,
  ms: number = SETUP_TIMEOUT_MS,
): Promise<T> {
  return withDeadline({ clock, ms, signal, what }, (inner) =>
    inTurn(async () => {
      inner.throwIfAborted();
      // A plugin's setup may add a listener for each volume.
      setMaxListeners(0, inner);
      return call(setup, inner);
    }),
  );
}

export async function sandboxConfig(context: ActContext, attempt?: number): Promise<SandboxConfig> {
  const { pod, record } = context.state();
  const config = await callSetup(context, 'configuring the sandbox', (setup, signal) =>
    setup.sandboxConfig(pod, attempt ?? record.sandbox?.attempt ?? 0, signal),
  );
  return {
    ...config,
    annotations: { ...config.annotations, [SOURCE_ANNOTATION]: context.source },
    probePorts: [...new Set([...config.probePorts, ...(context.deps.policies.probePorts?.(pod) ?? [])])],
  };
}

export function podContainer({ state }: ActContext, name: string): PodContainer {
  const found = containersOf(state().pod).find(({ container }) => container.name === name);
  if (!found) throw new Error(`the pod no longer has a container ${name}`);
  return found;
}
