import {
  contain,
  messageOf,
  withDeadline,
  type Activity,
  type Clock,
  type Log,
  type Plugin,
  type PluginHost,
  type Problem,
  type ReadinessContext,
  type ReadinessVerdict,
  type RecordEvent,
  type Rejection,
} from '@podwright/contracts';
import { formatPath } from '@podwright/pod-model';
import type { PodPolicies } from '@podwright/pod-workers';
import type { AgentOptions } from './options';

const DEADLINE_MS = 30_000;

export interface Policies extends Required<PodPolicies> {
  readiness: (soFar: ReadinessVerdict, context: ReadinessContext) => ReadinessVerdict;
  observe: (activity: Activity) => void;
}

interface Neighbours {
  clock: Clock;
  log: Log;
  signal: AbortSignal;
  recordEvent: RecordEvent;
  hostOf: (plugin: Plugin) => PluginHost;
}

/** Asks the plugins in order, each seeing the answer so far. One that throws is logged and passed over. */
export function chainPolicies(
  options: AgentOptions,
  { clock, log, signal, recordEvent, hostOf }: Neighbours,
): Policies {
  const { plugins, minRestartBackoffMs: floor = 1000 } = options;

  function complain({ name }: Plugin, part: keyof Plugin, error: unknown): void {
    if (!signal.aborted) log.error('a plugin failed', { plugin: name, part, error: messageOf(error) });
  }

  function fold<T>(part: keyof Plugin, initial: T, ask: (plugin: Plugin, soFar: T) => T | void): T {
    let soFar = initial;
    for (const plugin of plugins) {
      if (!plugin[part]) continue;
      const onError = (error: unknown): void => complain(plugin, part, error);
      soFar = contain(() => ask(plugin, soFar), onError) ?? soFar;
    }
    return soFar;
  }

  const inTime = <T>({ name }: Plugin, work: () => T | Promise<T>): Promise<T> =>
    withDeadline({ clock, ms: DEADLINE_MS, signal, what: `plugin ${name}` }, work);

  return {
    async review(pod) {
      const problems: Problem[] = [];
      for (const plugin of plugins.filter(({ validate }) => validate)) {
        try {
          problems.push(...((await inTime(plugin, () => plugin.validate?.(pod))) ?? []));
        } catch (error) {
          complain(plugin, 'validate', error);
        }
      }
      const message = problems.map(({ path, message: fault }) => `${formatPath(path)}: ${fault}`).join('; ');
      if (message) recordEvent(pod, { type: 'Warning', reason: 'InvalidPodPolicy', message });
    },
    async admit(context) {
      let verdict: Rejection | undefined;
      for (const plugin of plugins.filter(({ admit }) => admit)) {
        try {
          verdict = await inTime(plugin, () => plugin.admit?.(verdict, { ...context, host: hostOf(plugin) }));
        } catch (error) {
          // A check that could not be made has not been passed.
          complain(plugin, 'admit', error);
          return { reason: 'UnexpectedAdmissionError', message: `plugin ${plugin.name} failed: ${messageOf(error)}` };
        }
      }
      return verdict;
    },
    backoff(standard, context) {
      const node = {
        initialMs: options.backoff?.initialMs ?? standard.initialMs,
        maxMs: options.backoff?.maxMs ?? standard.maxMs,
      };
      const { initialMs, maxMs } = fold('backoff', node, (plugin, soFar) => plugin.backoff?.(soFar, context));
      return { initialMs: Math.max(initialMs, floor), maxMs: Math.max(maxMs, floor) };
    },
    tuneProbe: (initial, context) => fold('tuneProbe', initial, (plugin, soFar) => plugin.tuneProbe?.(soFar, context)),
    probePorts: (pod) =>
      plugins.flatMap((plugin) => {
        const onError = (error: unknown): void => complain(plugin, 'probePorts', error);
        return contain(() => plugin.probePorts?.(pod), onError) ?? [];
      }),
    readiness: (initial, context) =>
      fold('readiness', initial, (plugin, soFar) => plugin.readiness?.(soFar, { ...context, host: hostOf(plugin) })),
    observe: (activity) => fold('observe', undefined, (plugin) => plugin.observe?.(activity)),
  };
}
