import {
  messageOf,
  PodwrightError,
  withDeadline,
  type Capabilities,
  type Clock,
  type MaybeAsync,
  type PodSetup,
  type PodStep,
} from '@podwright/contracts';
import {
  applyToContainer,
  applyToRequest,
  applyToSandbox,
  mergeContainerDeltas,
  mergeSandboxDeltas,
  type OwnedDelta,
} from './deltas';

/** A little longer than the kubelet gives a credential provider. */
const CREDENTIALS_TIMEOUT_MS = 65_000;

export interface OwnedStep<Host> {
  /** The name of its plugin, for messages. */
  owner: string;
  step: PodStep<Host>;
  host: Host;
}

export interface StepDeps {
  clock: Clock;
  runtime: { readonly capabilities: Capabilities };
  /** Prepares and releases all steps at once, for steps that do not depend on each other. */
  concurrent?: boolean;
  /** Resolves once what the steps have stored about the pod is on disk. */
  stored?: (uid: string) => Promise<void>;
  /** Is told of a step whose `credentials` failed, and the others' are still used. Without it, the call rejects. */
  onCredentialsError?: (owner: string, error: unknown) => void;
}

/** The same setup with steps around it: they prepare after it has, and are released before it is. */
export function withSteps<Host>(setup: PodSetup, steps: OwnedStep<Host>[], deps: StepDeps): PodSetup {
  if (steps.length === 0) return setup;
  const { clock, runtime, concurrent, stored, onCredentialsError } = deps;
  type Member = keyof PodStep;
  type Call<T> = (owned: OwnedStep<Host>) => MaybeAsync<T>;

  const having = (member: Member): OwnedStep<Host>[] => steps.filter(({ step }) => step[member] !== undefined);

  async function callStep<T>(owned: OwnedStep<Host>, member: Member, call: Call<T>): Promise<T> {
    try {
      return await call(owned);
    } catch (cause) {
      // A coded error already says where and what.
      if (cause instanceof Error && ['PodwrightError', 'AbortError'].includes(cause.name)) throw cause;
      const message = `The plugin ${owned.owner} failed in ${member}: ${messageOf(cause)}`;
      throw new PodwrightError('operation-failed', message, { cause });
    }
  }

  /** No call is still at work when this settles, so the caller may go on to the next. */
  async function callAtOnce<T>(member: Member, call: Call<T>): Promise<T[]> {
    const calls = having(member).map((owned) => callStep(owned, member, call));
    await Promise.allSettled(calls);
    return Promise.all(calls);
  }

  async function callInOrder(member: Member, signal: AbortSignal, call: Call<void>): Promise<void> {
    if (concurrent) return void (await callAtOnce(member, call));
    for (const owned of member === 'release' ? having(member).reverse() : having(member)) {
      signal.throwIfAborted();
      await callStep(owned, member, call);
    }
  }

  async function deltasOf<Delta>(member: Member, call: Call<Delta | undefined>): Promise<OwnedDelta<Delta>[]> {
    const answers = await callAtOnce(member, async (owned) => ({ owner: owned.owner, delta: await call(owned) }));
    return answers.flatMap(({ owner, delta }) => (delta ? { owner, delta } : []));
  }

  const releaseSteps = (uid: string, signal: AbortSignal): Promise<void> =>
    callInOrder('release', signal, ({ step, host }) => step.release?.(uid, signal, host));

  return {
    refusals: setup.refusals?.bind(setup),
    containerResources: setup.containerResources?.bind(setup),
    terminationMessage: (instance) => setup.terminationMessage(instance),

    async prepare(pod, signal, reportWaiting = () => {}) {
      await setup.prepare(pod, signal, reportWaiting);
      await callInOrder('prepare', signal, ({ step, host }) => step.prepare?.({ pod, host, signal, reportWaiting }));
      await stored?.(pod.metadata.uid);
    },
    async sandboxConfig(pod, attempt, signal = new AbortController().signal) {
      const config = await setup.sandboxConfig(pod, attempt, signal);
      const deltas = await deltasOf('adjustSandbox', ({ step, host }) => step.adjustSandbox?.({ pod, host, signal }));
      return applyToSandbox(config, mergeSandboxDeltas(deltas, runtime.capabilities));
    },
    async containerConfig(request) {
      const deltas = await deltasOf('adjustContainer', ({ step, host }) =>
        step.adjustContainer?.({ ...request, host }),
      );
      const delta = mergeContainerDeltas(deltas, runtime.capabilities);
      const config = await setup.containerConfig(applyToRequest(request, delta));
      await stored?.(request.pod.metadata.uid);
      return applyToContainer(config, request, delta);
    },
    async pullCredentials(pod, image, signal) {
      const own = await setup.pullCredentials(pod, image, signal);
      const added = await callAtOnce('credentials', async ({ owner, step, host }) => {
        const deadline = { clock, ms: CREDENTIALS_TIMEOUT_MS, signal, what: `The plugin ${owner}` };
        try {
          return await withDeadline(deadline, (inner) =>
            step.credentials?.(image, { pod, host, signal: inner, hasOthers: own.length > 0 }),
          );
        } catch (error) {
          if (!onCredentialsError || signal.aborted) throw error;
          return void onCredentialsError(owner, error);
        }
      });
      return [...own, ...added.flatMap((credentials) => credentials ?? [])];
    },
    async resize(pod, signal) {
      await setup.resize?.(pod, signal);
      await callInOrder('resize', signal, ({ step, host }) => step.resize?.({ pod, host, signal }));
    },
    async release(uid, signal) {
      await releaseSteps(uid, signal);
      await setup.release(uid, signal);
    },
    async remove(uid, signal) {
      await releaseSteps(uid, signal);
      await setup.remove(uid, signal);
    },
    async list() {
      const held = await callAtOnce('list', ({ step, host }) => step.list?.(host) ?? []);
      return [...new Set([...(await setup.list()), ...held.flat()])];
    },
  } satisfies Record<keyof PodSetup, unknown> & PodSetup;
}
