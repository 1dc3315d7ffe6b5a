import { messageOf, withDeadline, type EventDetails, type PodSetup, type SandboxConfig } from '@podwright/contracts';
import { containersOf, type PodContainer } from '@podwright/pod-model';
import type { Surroundings } from '../options';
import type { Holdup, WorkerState } from '../plan/situation';

/** What an action has to work with. */
export interface ActContext {
  around: Surroundings;
  /** Read it afresh after each wait: the worker goes on meanwhile. */
  state: WorkerState;
  source: string;
  age: () => number;
  /** Aborts when the action is no longer planned. */
  signal: AbortSignal;
  /** Says what holds the action up, or that nothing does any more. */
  hold: (holdup?: Holdup) => void;
  event: (details: EventDetails) => void;
  /** Resolves once the record, as it is now, is in the checkpoint. */
  save: () => Promise<void>;
  /** Resolves once the state shows the runtime as it was after this call. */
  look: () => Promise<void>;
  /** Lets one call to the pod's setup run at a time. */
  inTurn: <T>(work: () => Promise<T>) => Promise<T>;
}

/** A failure that users are told of: in a warning event, and as the reason that containers wait. */
export class Setback extends Error {
  constructor(
    readonly told: { waiting?: string; event: string; prefix?: string },
    cause: unknown,
  ) {
    super(messageOf(cause), { cause });
  }
}

export const failAs =
  (told: Setback['told']) =>
  (error: unknown): never => {
    throw new Setback(told, error);
  };

const SETUP_DEADLINE_MS = 120_000;

export function callSetup<T>(
  { around: { setup, clock }, signal, inTurn }: ActContext,
  what: string,
  call: (setup: PodSetup, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  return inTurn(() => withDeadline({ clock, ms: SETUP_DEADLINE_MS, signal, what }, (inner) => call(setup, inner)));
}

/** Where the kubelet too records a pod's source. */
export const SOURCE_ANNOTATION = 'kubernetes.io/config.source';

export async function sandboxConfig(context: ActContext, attempt: number): Promise<SandboxConfig> {
  const { pod } = context.state;
  const config = await callSetup(context, 'configuring the sandbox', (setup) => setup.sandboxConfig(pod, attempt));
  return {
    ...config,
    annotations: { ...config.annotations, [SOURCE_ANNOTATION]: context.source },
    probePorts: [...new Set([...config.probePorts, ...(context.around.policies.probePorts?.(pod) ?? [])])],
  };
}

export function subjectOf({ state }: ActContext, name: string): PodContainer {
  const subject = containersOf(state.pod).find(({ container }) => container.name === name);
  if (!subject) throw new Error(`the pod no longer has a container ${name}`);
  return subject;
}
