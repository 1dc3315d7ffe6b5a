import { setMaxListeners } from 'node:events';
import {
  messageOf,
  PodwrightError,
  systemClock,
  withDeadline,
  type Plugin,
  type PodDirectory,
} from '@podwright/contracts';
import { wire } from '@podwright/plugin-host';
import { misspeltStepMembers, stepsOf } from '@podwright/pod-setup';
import { assemble } from './core';
import { defaultLog } from './default-log';
import type { AgentOptions } from './options';

/** How long a stop waits for sinks to take the last statuses, for a start that is under way, and for each plugin. */
const FLUSH_MS = 1000;
const ABORTED_START_MS = 2000;
const PLUGIN_STOP_MS = 10_000;

export interface Agent {
  readonly pods: PodDirectory;
  /** Runs the guards, starts the plugins in order, then the sources. If one rejects, what had started is stopped again. */
  start(): Promise<void>;
  /** Resolves once every pod is stopped and removed. Call it again with fewer seconds to cut their grace short. */
  terminatePods(options?: { graceSeconds?: number }): Promise<void>;
  /** Leaves pods running, for the next agent to adopt. An agent that has stopped does not start again. */
  stop(): Promise<void>;
}

/** Throws `invalid-wiring` if the plugins do not make one agent. */
export function createAgent(options: AgentOptions): Agent {
  const { clock = systemClock, log = defaultLog() } = options;
  const life = new AbortController();
  setMaxListeners(0, life.signal);
  const wiring = wire(options.plugins, { log, stepsOf, misspeltStepMembers });
  const { checkpoints, status, workers, pods, hostOf } = assemble({ ...options, clock, log }, wiring, life.signal);
  /** Those that need stopping, in the order that they started in. */
  const started: Plugin[] = [];
  let starting: Promise<void> | undefined;
  let stopping: Promise<void> | undefined;
  let onStopped = (): void => {};
  const stopped = new Promise<void>((resolve) => (onStopped = resolve));

  async function start(): Promise<void> {
    for (const plugin of wiring.guards) {
      if (stopping) return;
      await inNameOf(plugin, () => plugin.guard?.(hostOf(plugin)));
      started.push(plugin);
    }
    await checkpoints.load();
    for (const { source, pod } of checkpoints.restored) status.recall(source, pod);
    for (const plugin of wiring.startOrder) {
      if (stopping) return;
      await inNameOf(plugin, () => plugin.start?.(hostOf(plugin)));
      if (started.includes(plugin)) started.splice(started.indexOf(plugin), 1);
      started.push(plugin);
    }
    if (stopping) return;
    workers.start();
    for (const { source, plugin } of wiring.sources) {
      if (!stopping) await inNameOf(plugin, () => source.start(workers.feed(source.name), hostOf(plugin)));
    }
  }

  async function stopPlugins(): Promise<void> {
    for (const plugin of started.splice(0).reverse()) {
      await withDeadline({ clock, ms: PLUGIN_STOP_MS, what: 'its stop' }, () => plugin.stop?.()).catch(
        (error: unknown) => log.error('a plugin failed to stop', { plugin: plugin.name, error: messageOf(error) }),
      );
    }
  }

  async function stop(): Promise<void> {
    await workers.stop();
    await withDeadline({ clock, ms: FLUSH_MS, what: 'the last statuses' }, () => status.flush()).catch(() => {});
    life.abort();
    const hasSettled = starting?.catch(() => {});
    await withDeadline({ clock, ms: ABORTED_START_MS, what: 'the start' }, () => hasSettled).catch(() => {
      // A plugin ignores the signal. If it ever starts, it is stopped then.
      void hasSettled?.then(() => stopped).then(stopPlugins);
    });
    await checkpoints.close();
    await stopPlugins();
    onStopped();
  }

  return {
    pods,
    async start() {
      if (starting ?? stopping) throw new PodwrightError('conflict', 'An agent starts once. Create another.');
      starting = start();
      await Promise.race([starting, stopped]).catch(async (error: unknown) => {
        await (stopping ??= stop());
        throw error;
      });
    },
    terminatePods: (terms) => workers.terminateAll(terms),
    stop: () => (stopping ??= stop()),
  };
}

async function inNameOf({ name }: Plugin, start: () => void | Promise<void>): Promise<void> {
  try {
    await start();
  } catch (cause) {
    // A coded error already says where and what.
    if (cause instanceof Error && cause.name === 'PodwrightError') throw cause;
    throw new PodwrightError('operation-failed', `Plugin ${name} did not start: ${messageOf(cause)}`, { cause });
  }
}
