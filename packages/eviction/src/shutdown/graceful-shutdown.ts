import {
  coalesce,
  messageOf,
  onAbort,
  PodwrightError,
  sleep,
  withDeadline,
  type Plugin,
  type PluginHost,
} from '@podwright/contracts';
import { CRITICAL_PRIORITY } from '../victims';
import { DROP_IN, systemLogind, type Logind } from './logind';
import { stopPods, totalMsOf, type PriorityGroup } from './stop-pods';

/** Give either the first two, or the third. */
export interface GracefulShutdownOptions {
  /** For all pods. */
  gracePeriodMs?: number;
  /** The last part of that, which is for critical pods. */
  criticalPodsGracePeriodMs?: number;
  byPriority?: PriorityGroup[];
}

const CALL_TIMEOUT_MS = 30_000;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 60_000;
const RELOAD_CHECKS = 10;
const RELOAD_CHECK_MS = 200;

function groupsOf({
  gracePeriodMs = 0,
  criticalPodsGracePeriodMs = 0,
  byPriority = [],
}: GracefulShutdownOptions): PriorityGroup[] {
  const invalid = (message: string): PodwrightError => new PodwrightError('invalid-config', message);
  if (byPriority.length > 0) {
    if (!gracePeriodMs && !criticalPodsGracePeriodMs) return byPriority;
    throw invalid('Set shutdownGracePeriodByPodPriority or the other two shutdownGracePeriod fields, not both.');
  }
  if (criticalPodsGracePeriodMs < 0 || criticalPodsGracePeriodMs > gracePeriodMs) {
    throw invalid(
      'shutdownGracePeriodCriticalPods is a part of shutdownGracePeriod, so it must be from 0s up to that.',
    );
  }
  if (gracePeriodMs < 1000) throw invalid('shutdownGracePeriod must be a second or more.');
  return [
    { priority: 0, graceSeconds: Math.floor((gracePeriodMs - criticalPodsGracePeriodMs) / 1000) },
    { priority: CRITICAL_PRIORITY, graceSeconds: Math.floor(criticalPodsGracePeriodMs / 1000) },
  ];
}

/** Delays the machine's shutdown until its pods have stopped. Throws `invalid-config` for a bad setting. */
export function gracefulShutdown(options: GracefulShutdownOptions): Plugin {
  return gracefulShutdownOn(systemLogind, options);
}

export function gracefulShutdownOn(logind: Logind, options: GracefulShutdownOptions): Plugin {
  const groups = groupsOf(options);
  /** It aborts if the shutdown is cancelled. */
  let shutdown: { controller: AbortController; podsStopped: Promise<void> } | undefined;
  let running: Promise<void> | undefined;

  const ask = <T>({ clock, signal }: PluginHost, call: (signal: AbortSignal) => Promise<T>): Promise<T> =>
    withDeadline({ clock, signal, ms: CALL_TIMEOUT_MS, what: 'a call to logind' }, call);

  /** A shorter delay is still worth having, so a failure to raise it is only a warning. */
  async function raiseMaxDelay(host: PluginHost): Promise<void> {
    const neededMs = totalMsOf(groups);
    const read = (): Promise<number> => ask(host, (signal) => logind.maxDelayMs(signal));
    let allowedMs = await read();
    if (allowedMs >= neededMs) return;
    let why = `A file that is read after ${DROP_IN} may set InhibitDelayMaxSec`;
    try {
      await ask(host, (signal) => logind.setMaxDelay(Math.ceil(neededMs / 1000), signal));
      for (let checks = 0; checks < RELOAD_CHECKS; checks++) {
        await sleep(host.clock, RELOAD_CHECK_MS, host.signal);
        if ((allowedMs = await read()) >= neededMs) return;
      }
    } catch (error) {
      host.signal.throwIfAborted();
      why = `InhibitDelayMaxSec could not be raised: ${messageOf(error)}`;
    }
    host.log.warn(
      `logind delays a shutdown by ${allowedMs / 1000} s at most, and pods may need ${neededMs / 1000} s. ${why}.`,
    );
  }

  function setShuttingDown(host: PluginHost, isShuttingDown: boolean): void {
    if (isShuttingDown === (shutdown !== undefined)) return;
    const message = isShuttingDown ? 'The node is shutting down' : 'The shutdown was cancelled';
    host.log.info(message);
    host.recordNodeEvent({ type: 'Normal', reason: 'Shutdown', message });
    host.nodeReport.set({ notReady: isShuttingDown ? ['node is shutting down'] : [] });
    shutdown?.controller.abort();
    shutdown = undefined;
    if (!isShuttingDown) return;
    const controller = new AbortController();
    const unlisten = onAbort(host.signal, () => controller.abort());
    shutdown = { controller, podsStopped: stopPods(host, groups, controller.signal).finally(unlisten) };
  }

  /** Holds the lock and follows logind, until the agent stops or one of the two fails. */
  async function follow(host: PluginHost, onConnected: () => void): Promise<void> {
    const ended = new AbortController();
    let fail!: (error: unknown) => void;
    const failed = new Promise<never>((_, reject) => (fail = reject));
    const unlisten = onAbort(host.signal, () => fail(host.signal.reason));
    let lock: AbortController | undefined;

    async function check(): Promise<void> {
      const isShuttingDown = await ask(host, (signal) => logind.isShuttingDown(signal));
      if (ended.signal.aborted) return;
      setShuttingDown(host, isShuttingDown);
      const current = shutdown;
      if (current) void current.podsStopped.then(() => current === shutdown && lock?.abort());
      else if (!lock || lock.signal.aborted) {
        lock = new AbortController();
        // A shutdown that is under way keeps its lock, whatever else fails.
        const held = lock;
        onAbort(ended.signal, () => void Promise.resolve(shutdown?.podsStopped).then(() => held.abort()));
        logind.inhibit(held.signal).catch(fail);
        onConnected();
      }
    }

    const checkInTurn = coalesce(() => check().catch(fail));
    logind.watch(() => void checkInTurn(), ended.signal).catch(fail);
    try {
      await failed;
    } finally {
      unlisten();
      ended.abort();
    }
  }

  async function run(host: PluginHost): Promise<void> {
    const { clock, log, signal } = host;
    let lastProblem: string | undefined;
    for (let waitMs = FIRST_RETRY_MS; !signal.aborted; waitMs = Math.min(2 * waitMs, LONGEST_RETRY_MS)) {
      try {
        await raiseMaxDelay(host);
        await follow(host, () => log.info('Pods will be stopped before the machine shuts down'));
      } catch (error) {
        if (signal.aborted) return;
        const problem = messageOf(error);
        if (problem !== lastProblem)
          log.warn(`Graceful node shutdown is off until logind answers over D-Bus: ${problem}`);
        lastProblem = problem;
      }
      await sleep(clock, waitMs, signal).catch(() => {});
    }
  }

  return {
    name: 'graceful-shutdown',
    reject: () => shutdown && { reason: 'NodeShutdown', message: 'Pod was rejected as the node is shutting down.' },
    start(host) {
      running = run(host);
    },
    stop: () => running,
  };
}
