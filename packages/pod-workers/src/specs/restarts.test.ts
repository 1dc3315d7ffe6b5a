import { describe, expect, it } from 'vitest';
import { container, exits, lingers, pod, POLICIES, probe, sidecar, startNode } from './node.test-kit';

const startTimes = (node) => node.story(/start app/).map((line) => parseFloat(line));

it.each([
  ['Always', 2, 'Running', true],
  ['OnFailure', 1, 'Succeeded', false],
  ['Never', 0, 'Failed', false],
])('follows %s for a container that fails, then succeeds, then stays up', async (restartPolicy, ...then) => {
  const programs = { app: (attempt) => [exits(1), exits(0)][attempt] };
  const node = await startNode(pod({ restartPolicy }), { programs });
  await node.wait(60);
  expect([node.restartCounts().app, node.status().phase, node.isReady()]).toEqual(then);
});

it.each([
  [{ restartPolicy: 'Never' }, 'Always', 1, 0],
  [{ restartPolicy: 'Always' }, 'Never', 0, 1],
  [{ restartPolicy: 'OnFailure' }, 'Never', 1, 1],
  ...[
    ['In', 42, 1],
    ['In', 1, 0],
    ['NotIn', 42, 0],
    ['NotIn', 1, 1],
  ].map(([operator, code, restarts]) => {
    const restartPolicyRules = [{ action: 'Restart', exitCodes: { operator, values: [42] } }];
    return [{ restartPolicy: 'Never', restartPolicyRules }, 'Never', code, restarts];
  }),
])("puts a container's %j before the pod's %s, at exit code %i", async (fields, restartPolicy, code, restarts) => {
  const programs = { app: (attempt) => [exits(code)][attempt] };
  const node = await startNode(pod({ restartPolicy, containers: [container('app', fields)] }), { programs });
  await node.wait(5);
  expect([node.restartCounts().app, node.status().phase]).toEqual([restarts, restarts ? 'Running' : 'Failed']);
});

describe('the crash back-off', () => {
  it('lets the first restart go at once, then doubles from ten seconds to five minutes', async () => {
    const node = await startNode(pod(), { programs: { app: exits(1) } });
    await node.wait(950);
    expect(startTimes(node)).toEqual([0, 1, 12, 33, 74, 155, 316, 617, 918]);
    const named = `web_default(${pod().metadata.uid})`;
    expect(node.container('app')).toMatchObject({
      state: {
        waiting: { reason: 'CrashLoopBackOff', message: `back-off 5m0s restarting failed container=app pod=${named}` },
      },
      lastState: { terminated: { exitCode: 1, reason: 'Error' } },
    });
    expect(node.said('BackOff')[0]).toBe(`Back-off restarting failed container app in pod ${named}`);
  });

  it('starts afresh after ten healthy minutes', async () => {
    const node = await startNode(pod(), { programs: { app: (attempt) => exits(1, attempt === 3 ? 601 : 1) } });
    await node.wait(650);
    expect(startTimes(node)).toEqual([0, 1, 12, 33, 634, 645]);
  });

  it('starts afresh for a new image', async () => {
    const node = await startNode(pod(), { programs: { app: exits(1) } });
    await node.wait(40);
    await node.setImage('app', 'app:2');
    await node.wait(12);
    expect(startTimes(node)).toEqual([0, 1, 12, 33, 40, 41, 52]);
  });

  it('follows the policy', async () => {
    const policies = { backoff: () => ({ initialMs: 4000, maxMs: 9000 }) };
    const node = await startNode(pod(), { programs: { app: exits(1) }, policies });
    await node.wait(30);
    expect(startTimes(node)).toEqual([0, 1, 6, 15, 25]);
  });

  it('applies to a command that cannot be run', async () => {
    const node = await startNode(pod(), { programs: { app: { startError: 'no such file' } } });
    await node.wait(15);
    expect(startTimes(node)).toEqual([0, 0, 10]);
    expect(node.container('app').lastState.terminated).toMatchObject({ reason: 'StartError', message: 'no such file' });
    expect(node.said('Failed')[0]).toBe('Error: no such file');
  });

  it('leaves only the newest two instances in the runtime', async () => {
    const node = await startNode(pod(), { programs: { app: exits(1) } });
    await node.wait(80);
    expect(node.memory.containers().map(({ instance }) => instance.attempt)).toEqual([3, 4]);
  });
});

describe('a new image', () => {
  it.each(POLICIES)('restarts a running container under %s', async (restartPolicy) => {
    const node = await startNode(pod({ restartPolicy }));
    await node.setImage('app', 'app:2');
    expect(node.container('app')).toMatchObject({ image: 'app:2', restartCount: 1, ready: true });
    expect(node.said('Killing')).toEqual(['Container app definition changed, will be restarted']);
  });

  it.each(POLICIES)('is ignored during termination under %s', async (restartPolicy) => {
    const node = await startNode(pod({ restartPolicy }), { programs: { app: lingers(5) } });
    await node.delete();
    await node.setImage('app', 'app:2');
    await node.wait(10);
    expect(node.story()).toEqual(['0 start app', '0 term app', '5 exit app 0']);
  });

  describe.each(['startupProbe', 'livenessProbe'])('is used after the kill of a %s', (kind) => {
    const fields = { [kind]: probe('sick', { failureThreshold: 1 }) };
    it.each([
      ['under Always', { containers: [container('x', fields)] }],
      ['under OnFailure', { restartPolicy: 'OnFailure', containers: [container('x', fields)] }],
      ['in a sidecar', { restartPolicy: 'Never', initContainers: [sidecar('x', fields)] }],
    ])('%s', async (_, spec) => {
      const node = await startNode(pod(spec), { failing: ['sick'], programs: { x: lingers(5) } });
      await node.wait(12);
      await node.setImage('x', 'app:2');
      await node.wait(3);
      expect(node.container('x')).toMatchObject({ image: 'app:2', restartCount: 1 });
    });
  });
});

// The API server refuses every status in which a container has left a state that its pod's policy makes final.
it.each([
  ['Never', 'a new image', (node) => node.setImage('app', 'app:2')],
  ['OnFailure', 'a new image', (node) => node.setImage('app', 'app:2')],
  ['OnFailure', 'a probe', (node) => node.fail('live')],
  ['OnFailure', 'a lost sandbox', (node) => node.memory.loseSandbox(pod().metadata.uid)],
])(
  'under %s never shows as terminated a container that exits 0 to be restarted for %s',
  async (restartPolicy, _, act) => {
    const containers = [container('app', { livenessProbe: probe('live') }), container('slow')];
    const node = await startNode(pod({ restartPolicy, containers }), { programs: { slow: lingers(5) } });
    await act(node);
    await node.wait(35);
    expect(node.container('app')).toMatchObject({ restartCount: 1, lastState: { terminated: { exitCode: 0 } } });
    expect(node.changes((_, of) => 'terminated' in of('app').state)).toEqual(['0 false']);
  },
);

describe('a lost sandbox', () => {
  const initContainers = [container('init'), sidecar('proxy')];

  async function lose(restartPolicy, app) {
    const lost = pod({ restartPolicy, initContainers });
    const node = await startNode(lost, { programs: { init: exits(0), app } });
    await node.wait(5);
    node.memory.loseSandbox(lost.metadata.uid);
    await node.wait(5);
    return node;
  }

  it.each(['Always', 'OnFailure'])('has everything run again, in order, under %s', async (restartPolicy) => {
    const node = await lose(restartPolicy);
    expect(node.story(/start|term/).slice(3)).toEqual([
      ...['5 term app', '5 term proxy', '5 start init', '6 start proxy', '6 start app'],
    ]);
    expect(node.changes(({ phase }) => phase)).toEqual(['0 Pending', '1 Running', '5 Pending', '6 Running']);
    expect(node.said('SandboxChanged')).toHaveLength(1);
    const [{ sandboxes }] = await node.held();
    expect(sandboxes).toMatchObject([{ attempt: 1, state: 'ready', ips: [node.status().podIP] }]);
  });

  it('ends a Never pod', async () => {
    const node = await lose('Never', lingers(1, 143));
    expect(node.status().phase).toBe('Failed');
    expect(node.restartCounts()).toEqual({ init: 0, proxy: 0, app: 0 });
  });
});

it('restarts a container that was removed behind its back, and says that it was lost', async () => {
  // With a hint, the agent would see the exit that comes before the removal.
  const node = await startNode(pod(), { runtime: () => ({ watch() {} }) });
  await node.memory.runtime.removeContainer(node.instance('app').instance.id);
  await node.wait(20);
  expect(node.container('app')).toMatchObject({
    restartCount: 1,
    lastState: { terminated: { exitCode: 137, reason: 'ContainerStatusUnknown' } },
  });
});
