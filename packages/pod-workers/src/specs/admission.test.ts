import { sleep } from '@podwright/contracts';
import { describe, expect, it } from 'vitest';
import { container, hang, lingers, pod, startNode } from './node.test-kit';

const FULL = { reason: 'OutOfpods', message: 'no room', shortfall: { pods: 1 } };
const onlyOne = { admit: async ({ admitted }) => ([...admitted].length > 0 ? FULL : undefined) };
const [first, second, third] = ['first', 'second', 'third'].map((name) =>
  pod({ restartPolicy: 'Never' }, { name, uid: name }),
);

/** A node with no pods yet, whose policies can use it. */
async function startWith(policiesOf, options) {
  const policies = {};
  const node = await startNode([], { policies, ...options });
  Object.assign(policies, policiesOf(node));
  return node;
}

it('rejects a pod before anything of it starts, and an API pod for good', async () => {
  const node = await startNode([first, second], { policies: onlyOne });
  await node.remove('first');
  await node.restart();
  expect(node.status('second')).toMatchObject({
    phase: 'Failed',
    reason: 'OutOfpods',
    message: 'Pod was rejected: no room',
  });
  expect(node.said('OutOfpods')).toEqual(['no room']);
  expect(await node.held()).toEqual([]);
});

it.each(['file', 'mine'])('admits a rejected pod of the source %s anew at each start', async (source) => {
  const node = await startNode([first, second], { source, policies: onlyOne });
  await node.restart();
  expect([node.status('second').reason, node.said('OutOfpods').length]).toEqual(['OutOfpods', 2]);
  await node.remove('first');
  await node.restart();
  expect(node.isReady('second')).toBe(true);
});

it('does not count a pod that has finished', async () => {
  const node = await startNode(first, { policies: onlyOne });
  node.instance('app').exit(0);
  await node.wait(0);
  await node.put(second);
  expect(node.isReady('second')).toBe(true);
});

it('is not asked again for pods that run already', async () => {
  const node = await startNode([first, second]);
  await node.restart({ policies: onlyOne, loseCheckpoints: true });
  expect([node.isReady('first'), node.isReady('second')]).toEqual([true, true]);
});

it("tells the checks the pod's source, whatever its annotations say", async () => {
  const told = [];
  const note = async ({ source }) => void told.push(source);
  await startNode(pod({}, { annotations: { 'kubernetes.io/config.source': 'file' } }), {
    policies: { reject: note, admit: note },
  });
  expect(told).toEqual(['api', 'api']);
});

describe('a slow check', () => {
  const slowFor =
    (name, node) =>
    async ({ pod, signal }) =>
      pod.metadata.name === name ? sleep(node.clock, 25_000, signal).catch(() => {}) : undefined;
  const waiting = (node, uid) => [node.status(uid).phase, node.container('app', uid).state.waiting.message];

  it('in admit leaves each pod Pending with what it waits for, and does not start its deadline', async () => {
    const node = await startWith((node) => ({ admit: slowFor('first', node) }));
    await Promise.all([node.put(first), node.put(second)]);
    await node.wait(1);
    expect(waiting(node, 'first')).toEqual(['Pending', "Waiting for the node's admission checks"]);
    expect(waiting(node, 'second')).toEqual(['Pending', 'Waiting for the admission checks of earlier pods']);
    expect(node.status('second').startTime).toBeUndefined();
    await node.wait(30);
    expect(node.story()).toEqual(['25 start app', '25 start app']);
    expect(node.status('second')).toMatchObject({ startTime: '2030-01-01T00:00:25Z' });
    expect(node.status('second').message).toBeUndefined();
  });

  it('in reject delays its own pod alone', async () => {
    const node = await startWith((node) => ({ reject: slowFor('first', node) }));
    await Promise.all([node.put(first), node.put(second)]);
    await node.wait(30);
    expect(node.story()).toEqual(['0 start app', '25 start app']);
  });

  it.each([
    ['removed', (node) => node.remove('first'), []],
    ['evicted', (node) => node.workers.evictPod('first', { reason: 'Evicted', message: 'no' }), ['Failed']],
  ])('is cancelled when its pod is %s', async (_, end, left) => {
    const node = await startWith((node) => ({ admit: slowFor('first', node) }));
    await node.put(first);
    await node.wait(1);
    await end(node);
    await node.wait(0);
    expect(node.pods.list().map(({ pod }) => pod.status.phase)).toEqual(left);
    await node.put(second);
    await node.wait(30);
    expect(node.story()).toEqual(['1 start app']);
  });

  it('has resources that changed meanwhile checked as a resize', async () => {
    const node = await startWith((node) => ({ admit: slowFor('web', node) }), {
      workers: { allocatable: () => ({ cpu: 2 }) },
    });
    const sized = (cpu) =>
      pod({ containers: [container('app', { resources: { requests: { cpu } } })] }, { uid: 'web' });
    await node.put(sized('1'));
    await node.put(sized('3'));
    await node.wait(30);
    expect(node.container('app', 'web').resources).toEqual({ requests: { cpu: '1' } });
  });
});

describe('what a check reserves', () => {
  it('is stored, and a pod that was never admitted is admitted by the next agent', async () => {
    const node = await startWith((node) => ({ admit: () => node.state.set('first', 'reserved').then(hang) }));
    await node.put(first);
    await node.restart({ silent: true, policies: { admit: async () => FULL } });
    await node.wait(10);
    expect([node.state.get('first'), node.story()]).toEqual(['reserved', []]);
    node.report();
    await node.wait(0);
    expect(node.status('first').reason).toBe('OutOfpods');
  });

  it('for a pod that is then rejected is released before the next pod is checked', async () => {
    let holder;
    const admit = async ({ pod: { metadata } }) => {
      if (holder) return FULL;
      holder = metadata.uid;
      return metadata.uid === 'first' ? { reason: 'NodePorts', message: 'taken' } : undefined;
    };
    const release = async (uid) => void (holder === uid && (holder = undefined));
    const node = await startNode([first, second], { policies: { admit }, setup: () => ({ release }) });
    expect([node.status('first').reason, node.isReady('second')]).toEqual(['NodePorts', true]);
  });
});

describe('preemption', () => {
  it('waits outside the queue, and has the pod admitted once there is room', async () => {
    const node = await startWith(
      (node) => ({
        admit: async (context) =>
          context.pod.metadata.uid === 'third' ? { reason: 'No', message: 'no' } : onlyOne.admit(context),
        preempt: () => node.workers.evictPod('first', { reason: 'Preempting', message: 'room' }).then(() => true),
      }),
      { programs: { app: lingers(10) } },
    );
    for (const one of [first, second, third]) await node.put(one);
    await node.wait(1);
    expect(node.status('second').message).toBe('Waiting for other pods to be preempted: no room');
    expect(node.status('third').reason).toBe('No');
    await node.wait(10);
    expect(node.story()).toEqual(['0 start app', '0 term app', '10 exit app 0', '10 start app']);
  });

  it.each([false, true])('that makes no room leaves the pod rejected, though it answers %s', async (answer) => {
    const node = await startNode([first, second], { policies: { ...onlyOne, preempt: async () => answer } });
    expect(node.status('second').reason).toBe('OutOfpods');
  });

  it('is not asked for what reject has refused', async () => {
    const node = await startNode(first, { policies: { reject: async () => FULL, admit: hang, preempt: hang } });
    expect(node.status().reason).toBe('OutOfpods');
  });
});
