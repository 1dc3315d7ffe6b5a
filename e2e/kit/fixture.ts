import { afterAll, beforeAll, it } from 'vitest';
import { Agent, type AgentOptions } from './agent';
import { api, PODS, watchPods } from './cluster';
import { eventually, isKubelet } from './lab';

/** Deletes every pod of the default namespace, and waits for the agent to let go of them. */
export async function removePods() {
  await api('DELETE', `${PODS}?gracePeriodSeconds=1`);
  await eventually('no pod is left', async () => (await api('GET', PODS)).items.length === 0, 60);
}

/** Runs an agent for the tests of this file or `describe`. */
export function useAgent(options?: AgentOptions) {
  const agent = new Agent(options);
  const watching = new AbortController();
  beforeAll(async () => {
    void watchPods(watching.signal);
    agent.start();
    await agent.nodeReady();
  });
  afterAll(async () => {
    if (!agent.running) agent.start();
    try {
      await removePods();
    } finally {
      watching.abort();
      await agent.stop('SIGTERM');
    }
  });
  return agent;
}

/** A spec that the Go kubelet fails. */
export const beyond = it.runIf(!isKubelet);
