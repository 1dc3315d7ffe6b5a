import {
  contain,
  messageOf,
  withDeadline,
  type Activity,
  type AdmissionCheck,
  type AdmissionContext,
  type Backoff,
  type Clock,
  type Log,
  type Plugin,
  type PluginHost,
  type Pod,
  type Problem,
  type ReadinessContext,
  type ReadinessVerdict,
  type RecordEvent,
  type Rejection,
} from '@podwright/contracts';
import { formatPath } from '@podwright/pod-model';
import { partOf } from './plugin-shape';

const DEADLINE_MS = 30_000;
const NOT_A_REJECTION =
  'reject must return { reason, message } or nothing. If it is no admission check, list it in ownMembers';

type Admission = Omit<AdmissionContext, 'host'>;

/** The policies of all plugins, each as one function. */
interface Policies extends Required<Pick<Plugin, 'backoff' | 'tuneProbe' | 'probePorts'>> {
  /** Records what the plugins' `validate` finds, as one event. */
  review: (pod: Pod) => Promise<void>;
  reject: (context: Required<Admission>) => Promise<Rejection | undefined>;
  admit: (context: Admission) => Promise<Rejection | undefined>;
  preempt: (rejection: Rejection, context: Required<Admission>) => Promise<boolean>;
  readiness: (soFar: ReadinessVerdict, context: ReadinessContext) => ReadinessVerdict;
  observe: (activity: Activity) => void;
  /** The first failure of each part of a plugin is an error in the log. The rest are for debugging. */
  logFailure: (plugin: string, part: string, error: unknown) => void;
}

interface PolicyOptions {
  plugins: Plugin[];
  /** The crash back-off that plugins begin from. */
  backoff?: Partial<Backoff>;
  /** The shortest crash back-off that plugins may end with. Defaults to 1 s. */
  minRestartBackoffMs?: number;
}

interface PolicyDeps {
  clock: Clock;
  log: Log;
  signal: AbortSignal;
  recordEvent: RecordEvent;
  hostOf: (plugin: Plugin) => PluginHost;
}

/** Asks the plugins in order, each seeing the answer so far. One that throws is logged and passed over. */
export function chainPolicies(
  options: PolicyOptions,
  { clock, log, signal, recordEvent, hostOf }: PolicyDeps,
): Policies {
  const { plugins, minRestartBackoffMs: floor = 1000 } = options;

  const failedParts = new Set<string>();

  function logFailure(plugin: string, part: string, error: unknown): void {
    if (signal.aborted) return;
    const level = failedParts.has(`${plugin} ${part}`) ? 'debug' : 'error';
    failedParts.add(`${plugin} ${part}`);
    log[level]('a plugin failed', { plugin, part, error: messageOf(error) });
  }

  function fold<T>(part: keyof Plugin, initial: T, ask: (plugin: Plugin, soFar: T) => T | void): T {
    let soFar = initial;
    for (const plugin of plugins) {
      if (!plugin[part]) continue;
      const onError = (error: unknown): void => logFailure(plugin.name, part, error);
      soFar = contain(() => ask(plugin, soFar), onError) ?? soFar;
    }
    return soFar;
  }

  const inTime = <T>({ name }: Plugin, work: (signal: AbortSignal) => T | Promise<T>, until = signal): Promise<T> =>
    withDeadline({ clock, ms: DEADLINE_MS, signal: until, what: `plugin ${name}` }, work);

  /** A check that could not be made has not been passed. */
  function failedCheck({ name }: Plugin, part: string, error: unknown, until = signal): Rejection {
    if (!until.aborted) logFailure(name, part, error);
    return { reason: 'UnexpectedAdmissionError', message: `plugin ${name} failed: ${messageOf(error)}` };
  }

  return {
    logFailure,
    async review(pod) {
      const problems: Problem[] = [];
      for (const plugin of plugins.filter(({ validate }) => validate)) {
        try {
          problems.push(...((await inTime(plugin, () => plugin.validate?.(pod))) ?? []));
        } catch (error) {
          logFailure(plugin.name, 'validate', error);
        }
      }
      const message = problems.map(({ path, message: fault }) => `${formatPath(path)}: ${fault}`).join('; ');
      if (message) recordEvent(pod, { type: 'Warning', reason: 'InvalidPodPolicy', message });
    },
    async reject(context) {
      for (const plugin of plugins.filter((each) => partOf(each, 'reject'))) {
        const check = (inner: AbortSignal): ReturnType<Required<Plugin>['reject']> =>
          plugin.reject?.({ ...context, signal: inner, host: hostOf(plugin) });
        const verdict = await inTime(plugin, check, context.signal).catch((error: unknown) =>
          failedCheck(plugin, 'reject', error, context.signal),
        );
        if (!verdict) continue;
        const isRejection = typeof verdict.reason === 'string' && typeof verdict.message === 'string';
        if (isRejection) return verdict;
        const failure = failedCheck(plugin, 'reject', NOT_A_REJECTION, context.signal);
        // A plugin that is older than this part may have a helper of that name, which makes the verdicts of its `admit`.
        if (!plugin.admit) return failure;
      }
      return undefined;
    },
    async admit(context) {
      let verdict: Rejection | undefined;
      for (const plugin of plugins.filter(({ admit }) => admit)) {
        const check = (inner: AbortSignal): ReturnType<AdmissionCheck> =>
          plugin.admit?.(verdict, { ...context, signal: inner, host: hostOf(plugin) });
        try {
          verdict = await inTime(plugin, check, context.signal);
        } catch (error) {
          return failedCheck(plugin, 'admit', error, context.signal);
        }
      }
      return verdict;
    },
    async preempt(rejection, context) {
      for (const plugin of plugins.filter((each) => partOf(each, 'preempt'))) {
        try {
          if (await plugin.preempt?.(rejection, { ...context, host: hostOf(plugin) })) return true;
        } catch (error) {
          if (!context.signal.aborted) logFailure(plugin.name, 'preempt', error);
        }
      }
      return false;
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
        const onError = (error: unknown): void => logFailure(plugin.name, 'probePorts', error);
        return contain(() => plugin.probePorts?.(pod), onError) ?? [];
      }),
    readiness: (initial, context) =>
      fold('readiness', initial, (plugin, soFar) => plugin.readiness?.(soFar, { ...context, host: hostOf(plugin) })),
    observe: (activity) => fold('observe', undefined, (plugin) => plugin.observe?.(activity)),
  };
}
