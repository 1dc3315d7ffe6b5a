import { createAgent } from '@podwright/agent';
import type { Plugin, Pod, PodFeed, PodSetup } from '@podwright/contracts';
import {
  createManualClock,
  memoryCheckpoints,
  memoryRuntime,
  memorySetup,
  type MemoryRuntimeOptions,
} from '@podwright/testing';
import { onTestFinished } from 'vitest';
import { history, metrics } from './index';

interface Setting extends MemoryRuntimeOptions {
  plugins?: Omit<Plugin, 'name'>[];
  setup?: Partial<PodSetup>;
}

/** A real agent with one pod, on the manual clock and the in-memory runtime. */
export async function startNode(pod: Pod, { plugins = [], setup, ...options }: Setting = {}) {
  const { uid } = pod.metadata;
  const clock = createManualClock();
  const runtime = memoryRuntime({ clock, ...options });
  const machine = memorySetup();
  Object.assign(machine.podSetup, setup);
  const checkpoints = memoryCheckpoints();

  async function boot() {
    const [past, counts] = [history(), metrics()];
    let feed: PodFeed;
    const source = { name: 'source', sources: [{ name: 'api', start: (given) => (feed = given).replace([pod]) }] };
    const others = plugins.map((plugin, index) => ({ name: `plugin-${index}`, ...plugin }));
    const agent = createAgent({
      clock,
      node: { name: 'node-1', ips: ['127.0.0.1'] },
      plugins: [runtime, machine, checkpoints, source, past, counts, ...others],
    });
    await agent.start();
    onTestFinished(() => agent.stop());
    await clock.advance(0);
    return {
      clock,
      feed: feed!,
      past,
      counts,
      explain: () => past.explain(uid)!,
      summary: () => past.explain(uid)!.summary,
      newest: (name: string) => runtime.containers(uid).findLast(({ instance }) => instance.name === name)!,
      restartAgent: () => agent.stop().then(boot),
    };
  }
  return boot();
}

export const httpGet = { path: '/healthz', port: 8080 };
export const check = { command: ['check'] };

/** Stands for the network: every HTTP probe gets what `answer` gives. */
export const answering = (answer) => ({ plugins: [{ probeHandlers: { httpGet: async () => answer() } }] });
export const UP = { status: 'success' };
export const HTTP_500 = { status: 'failure', reason: 'status', output: 'HTTP probe failed with statuscode: 500' };
export const REFUSED = { status: 'failure', reason: 'refused', output: 'connection refused' };
export const never = () => new Promise<never>(() => {});
