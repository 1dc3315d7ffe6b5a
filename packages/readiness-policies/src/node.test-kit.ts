import { createAgent } from '@podwright/agent';
import type { Plugin, Pod, PodEvent, PodFeed, PodSpec, ProbeHandler } from '@podwright/contracts';
import { containerStatusesOf, isConditionTrue } from '@podwright/pod-model';
import {
  container,
  createManualClock,
  memoryCheckpoints,
  memoryRuntime,
  memorySetup,
  pod,
  type Program,
} from '@podwright/testing';
import { onTestFinished } from 'vitest';
import { readinessPolicies, type ReadinessPoliciesOptions } from './plugin';
import { toAnnotations, type PodPolicy } from './policy';

/** Probes are told apart by their path, and pass unless it is among the node's `failing`. */
export const probe = (path: string, fields = {}) => ({
  httpGet: { port: 80, path },
  periodSeconds: 1,
  failureThreshold: 1,
  ...fields,
});
export const probed = (name: string) => container(name, { readinessProbe: probe(name) });
export const podWith = (policy: PodPolicy, spec: Partial<PodSpec> = {}) =>
  pod(spec, { annotations: toAnnotations(policy) });

export const CRASHES: Program = { exits: { afterMs: 2000, code: 1 } };
export const SLOW_TO_STOP: Program = { onTerm: { afterMs: 10_000, code: 0 } };

interface NodeOptions {
  programs?: Record<string, Program>;
  failing?: string[];
  options?: ReadinessPoliciesOptions;
  /** They come before the policies. */
  plugins?: Plugin[];
}

/** A whole agent with one pod, one second after its start. */
export async function startNode(
  first: Pod,
  { programs = {}, failing: initial, options, plugins = [] }: NodeOptions = {},
) {
  const clock = createManualClock();
  const runtime = memoryRuntime({ clock, program: ({ name }) => programs[name] });
  const failing = new Set(initial);
  const attempts: string[] = [];
  const events: PodEvent[] = [];
  const history: Pod[] = [];
  let current = first;
  let feed: PodFeed;

  const httpGet: ProbeHandler = async (action) => {
    const { path } = action as { path: string };
    attempts.push(path);
    return failing.has(path) ? { status: 'failure', output: 'sick' } : { status: 'success' };
  };
  const test: Plugin = {
    name: 'test',
    probeHandlers: { httpGet },
    sources: [{ name: 'test', start: (given) => (feed = given).replace([current]) }],
    statusSinks: [{ publish: (view) => void history.push(view.pod) }],
    eventSinks: [{ publish: (event) => void events.push(event) }],
  };
  async function boot(checkpoints: Plugin) {
    const all = [runtime, memorySetup(), checkpoints, test, ...plugins, readinessPolicies(options)];
    const agent = createAgent({ clock, plugins: all });
    onTestFinished(() => agent.stop());
    // A lazy import takes real time, which the manual clock would not wait for.
    await all.at(-1)!.validate!(current);
    await agent.start();
    await clock.advance(1000);
    return agent;
  }
  const checkpoints = memoryCheckpoints();
  let agent = await boot(checkpoints);
  const status = () => history.at(-1)!.status!;

  return {
    clock,
    runtime,
    failing,
    events,
    history,
    status,
    attempts: (path: string) => attempts.filter((each) => each === path).length,
    condition: (type = 'Ready') => status().conditions!.find((each) => each.type === type)!,
    isReady: () => isConditionTrue(status(), 'Ready'),
    /** Each value that `Ready` has taken, in order. */
    readiness: () =>
      history
        .map((each) => isConditionTrue(each.status, 'Ready'))
        .filter((ready, index, all) => ready !== all[index - 1]),
    restarts: () =>
      Object.fromEntries(containerStatusesOf(status()).map(({ name, restartCount }) => [name, restartCount])),
    async update(metadata: Partial<Pod['metadata']>) {
      feed.put((current = { ...current, metadata: { ...current.metadata, ...metadata } }));
      await clock.advance(0);
    },
    async restartAgent({ forgetting = false } = {}) {
      await agent.stop();
      if (forgetting) current = { ...current, status: status() };
      agent = await boot(forgetting ? memoryCheckpoints() : checkpoints);
    },
  };
}

export const DELETED = { deletionTimestamp: '2030-01-01T00:01:00Z', deletionGracePeriodSeconds: 30 };
