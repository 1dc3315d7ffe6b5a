// The fixture is what the first release wrote. It is never recorded again: a later version has to open it as it is.
import { cpSync, readFileSync } from 'node:fs';
import { createAgent } from '@podwright/agent';
import { fileCheckpoints } from '@podwright/node';
import { isConditionTrue } from '@podwright/pod-model';
import { readinessPolicies } from '@podwright/readiness-policies';
import { createManualClock, memoryRuntime, memorySetup, seconds } from '@podwright/testing';
import { expect, it, onTestFinished } from 'vitest';
import { scratchFolder } from './standalone.test-kit';

const FIXTURE = new URL('fixtures/checkpoint-format-1/', import.meta.url);
const before = JSON.parse(readFileSync(new URL('node.json', FIXTURE), 'utf8'));
const folder = scratchFolder();

/** An agent on the machine as it was left. Its source knows no status, and no probe answers until told to. */
async function adopt() {
  cpSync(new URL('checkpoints', FIXTURE), folder, { recursive: true });
  const restored = await fileCheckpoints({ directory: folder }).checkpoints.load();
  const clock = createManualClock(before.now);
  const node = { clock, statuses: [], acts: [], sickPath: undefined };
  const act = (name) => async (id, config) => {
    node.acts.push(`${name} ${config?.name ? `${config.name}#${config.attempt}` : id}`);
    throw new Error('This machine is a recording');
  };
  const acts = ['createSandbox', 'stopSandbox', 'createContainer', 'startContainer', 'stopContainer'];
  const world = {
    name: 'world',
    runtime: {
      ...memoryRuntime({ clock }).runtime,
      ...Object.fromEntries(acts.map((name) => [name, act(name)])),
      list: async () => structuredClone(before.observed),
    },
    checkpoints: { load: async () => restored, save: async () => {}, remove: async () => {} },
    sources: [{ name: 'api', start: (feed) => feed.replace([before.pod]) }],
    statusSinks: [{ publish: ({ pod }) => void node.statuses.push(pod.status) }],
    probeHandlers: { httpGet: async ({ path }) => ({ status: path === node.sickPath ? 'failure' : 'error' }) },
  };
  const agent = createAgent({ plugins: [world, memorySetup(), readinessPolicies()], clock, node: before.node });
  onTestFinished(() => Promise.all([agent.stop(), clock.advance(seconds(60))]));
  await agent.start();
  return node;
}

it('holds a Ready pod with a sidecar, a restart by a probe, a back-off and a probe of the whole pod', () => {
  expect(before.pod.metadata.annotations).toHaveProperty(['podwright/pod-readiness-probe']);
  expect(isConditionTrue(before.status, 'Ready')).toBe(true);
  expect([...before.status.initContainerStatuses, ...before.status.containerStatuses]).toMatchObject([
    { name: 'migrate', state: { terminated: { exitCode: 0 } } },
    { name: 'proxy', started: true, ready: true },
    {
      name: 'app',
      ready: true,
      restartCount: 1,
      lastState: { terminated: { message: expect.stringMatching(/stuck/) } },
    },
    { name: 'mailer', restartCount: 4, state: { waiting: { reason: 'CrashLoopBackOff' } } },
  ]);
});

it('adopts from format 1 with no change of status, and touches nothing', async () => {
  const { clock, statuses, acts } = await adopt();
  await clock.advance(seconds(30));
  expect(statuses).toEqual([before.status]);
  expect(acts).toEqual([]);
});

it('goes on with the back-off where it stood', async () => {
  const { clock, acts } = await adopt();
  const { finishedAt } = before.status.containerStatuses[1].lastState.terminated;
  await clock.advance(Date.parse(finishedAt) + seconds(79) - clock.now());
  expect(acts).toEqual([]);
  await clock.advance(seconds(2));
  expect(acts[0]).toBe('createContainer mailer#5');
});

it('goes on probing the pod', async () => {
  const node = await adopt();
  node.sickPath = '/pod';
  await node.clock.advance(seconds(45));
  expect(node.statuses.map((status) => isConditionTrue(status, 'Ready'))).toEqual([true, false]);
});
