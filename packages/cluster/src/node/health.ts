import { messageOf, retryDelay, withDeadline, type Runtime, type RuntimeInfo } from '@podwright/contracts';
import { createReconciler, type Scope } from '@podwright/kube-client';
import type { Pressure } from '../options';

const CHECK_TIMEOUT_MS = 5000;
/** While something is wrong it is checked this often, so that the node is back as soon as its runtime is. */
const UNHEALTHY_PERIOD_MS = 500;
const DOWN = 'container runtime is down';

export interface Health {
  /** Why the node is not Ready. */
  problem?: string;
  /** The runtime's last answer. */
  runtime?: RuntimeInfo;
  pressure: Pressure;
}

export interface HealthOptions {
  runtime: Runtime;
  periodMs: number;
  pressure?: () => Pressure | Promise<Pressure>;
  /** Called after each check. */
  report(health: Health): void;
}

export interface HealthChecks {
  /** The runtime is told now, and again whenever it comes back: it may have restarted. */
  setPodCidr(cidr: string): void;
}

export function startHealthChecks(scope: Scope, options: HealthOptions): HealthChecks {
  const { clock, log, signal } = scope;
  const { runtime, periodMs } = options;
  let health: Health | undefined;
  let outage: { since: number; failures: number } | undefined;
  let podCidr = '';
  let appliedCidr = '';

  const bounded = <T>(what: string, work: (signal: AbortSignal) => T | Promise<T>): Promise<T> =>
    withDeadline({ clock, signal, what, ms: CHECK_TIMEOUT_MS }, work);
  const warn = (message: string) => (error: unknown) => {
    if (!signal.aborted) log.warn(message, { error: messageOf(error) });
    return undefined;
  };

  async function applyPodCidr(cidr: string): Promise<void> {
    await bounded('Setting the pod CIDR', (signal) => runtime.setPodCidr?.(cidr, signal));
    appliedCidr = cidr;
  }

  async function checkRuntime(): Promise<Omit<Health, 'pressure'>> {
    const began = clock.monotonic();
    try {
      // The network may be waiting for its range.
      if (!outage && appliedCidr !== podCidr)
        await applyPodCidr(podCidr).catch(warn('The runtime did not take the pod CIDR'));
      const info = await bounded('Its health check', (signal) => runtime.info(signal));
      if (outage && podCidr) void reconciler.wake('node');
      outage = undefined;
      const problem = info.networkProblem && `container runtime network not ready: ${info.networkProblem}`;
      return { runtime: info, problem };
    } catch (error) {
      appliedCidr = '';
      outage = { since: outage?.since ?? began, failures: (outage?.failures ?? 0) + 1 };
      // NotReady takes every pod here out of its Services, which is too much for a daemon's quick restart.
      if (health && clock.monotonic() - outage.since < periodMs) return health;
      const problem = health?.problem?.startsWith(DOWN) ? health.problem : `${DOWN}: ${messageOf(error)}`;
      return { runtime: health?.runtime, problem };
    }
  }

  async function check(): Promise<number> {
    const [state, pressure] = await Promise.all([
      checkRuntime(),
      bounded('The check for pressure', () => options.pressure?.()).catch(
        warn('Cannot tell what the node is short of'),
      ),
    ]);
    signal.throwIfAborted();
    if (state.problem && state.problem !== health?.problem) log.warn('The node is not Ready', { why: state.problem });
    if (!state.problem && health?.problem) log.info('The node is Ready again');
    health = { ...state, pressure: pressure ?? health?.pressure ?? {} };
    options.report(health);
    if (outage) return retryDelay(outage.failures, UNHEALTHY_PERIOD_MS);
    return health.problem ? Math.min(UNHEALTHY_PERIOD_MS, periodMs) : periodMs;
  }

  const reconciler = createReconciler(scope, { describe: () => 'check the node', reconcile: check });
  void reconciler.wake('node');

  return {
    setPodCidr(cidr) {
      if (cidr === podCidr || cidr === '') return;
      podCidr = cidr;
      void reconciler.wake('node');
    },
  };
}
