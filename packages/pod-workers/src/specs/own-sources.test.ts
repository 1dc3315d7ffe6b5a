import { describe, expect, it } from 'vitest';
import { container, lingers, pod, startNode } from './node.test-kit';

const { uid } = pod().metadata;
const mine = { source: 'mine' };
const withApp = (fields) => ({ containers: [{ name: 'app', ...fields }] });
const app = (change) => (edited) => change(edited.spec.containers[0]);

describe('a pod that could not run', () => {
  it.each([
    [undefined, 'spec: must be an object'],
    [{}, 'spec.containers: must be a list'],
    [{ containers: [] }, 'spec.containers: must have at least one container'],
    [{ containers: [null] }, 'spec.containers[0]: must be an object'],
    [{ containers: [{}] }, 'spec.containers[0].name: must be a string that is not empty'],
    [{ ...withApp(), initContainers: [{ name: 'app' }] }, 'spec.containers[0].name: another container has this name'],
    [withApp({ env: [{ name: 'V', value: 5 }] }), 'spec.containers[0].env[0].value: must be a string'],
    [withApp({ command: 'sleep 1' }), 'spec.containers[0].command: must be a list'],
    [
      withApp({ resources: { limits: { memory: '1 GB' } } }),
      'spec.containers[0].resources.limits.memory: "1 GB" is not a',
    ],
    [{ ...withApp(), volumes: {} }, 'spec.volumes: must be a list'],
    [{ ...withApp(), dnsConfig: { nameservers: '10.0.0.1' } }, 'spec.dnsConfig.nameservers: must be a list'],
    [{ ...withApp(), securityContext: { sysctls: {} } }, 'spec.securityContext.sysctls: must be a list'],
    [
      withApp({ securityContext: { capabilities: { drop: 'ALL' } } }),
      'spec.containers[0].securityContext.capabilities.drop: must be a list',
    ],
    [
      withApp({ volumeMounts: [{ name: 'data', mountPath: '/data', subPath: 2024 }] }),
      'spec.containers[0].volumeMounts[0].subPath: must be a string',
    ],
  ])('is rejected with the name of the field, and logged once: %j', async (spec, fault) => {
    const node = await startNode({ metadata: pod().metadata, spec }, mine);
    node.report();
    await node.wait(1);
    const message = expect.stringContaining(`Pod was rejected: ${fault}`);
    expect(node.status()).toMatchObject({ phase: 'Failed', reason: 'InvalidPod', message });
    expect(node.logs).toHaveLength(1);
    await node.put(pod());
    expect(node.isReady()).toBe(true);
  });

  it('is logged once if it has no name', async () => {
    const node = await startNode([], mine);
    for (let polls = 0; polls < 3; polls++) node.workers.feed('mine').replace([{ metadata: {} }, pod()]);
    await node.wait(0);
    expect(node.logs).toMatchObject([{ error: 'metadata.name: must be a string that is not empty' }]);
    expect(node.isReady(uid)).toBe(true);
  });

  it('does not replace the version that runs, in this agent or the next', async () => {
    const node = await startNode(pod(), mine);
    await node.edit(app((own) => (own.args = [1])));
    await node.restart();
    await node.wait(10);
    expect([node.story(), node.isReady()]).toEqual([['0 start app'], true]);
    expect(node.said('InvalidPod')[0]).toBe(
      'a change to a pod is ignored: spec.containers[0].args[0]: must be a string',
    );
  });

  it('is not one whose fields are only null', async () => {
    const node = await startNode(
      { metadata: pod().metadata, spec: withApp({ image: 'app:1', env: null, args: null }) },
      mine,
    );
    expect(node.isReady()).toBe(true);
  });
});

describe('a change', () => {
  const slow = { ...mine, programs: { app: lingers(5) } };

  describe.each([false, true])('while the agent is down: %s', (isDown) => {
    it.each([
      ['env', app((own) => (own.env = [{ name: 'V', value: '2' }]))],
      ['a host port', app((own) => (own.ports = [{ containerPort: 80, hostPort: 8080, protocol: 'TCP' }]))],
      ['a volume', ({ spec }) => (spec.volumes = [{ name: 'data', emptyDir: {} }])],
    ])('of %s replaces the pod, the old one stopping first', async (_, change) => {
      const node = await startNode(pod(), slow);
      const { sandbox, pod: old } = node.view();
      if (isDown) await node.stop();
      await node.edit(change);
      if (isDown) await node.start();
      await node.wait(1);
      expect(node.pods.get(uid).pod.spec).toEqual(old.spec);
      await node.wait(10);
      expect(node.story()).toEqual(['0 start app', '0 term app', '5 exit app 0', '5 start app']);
      expect(node.view().sandbox.id).not.toBe(sandbox.id);
      expect(node.view().pod.spec).not.toEqual(old.spec);
      expect(node.container('app')).toMatchObject({ restartCount: 0, ready: true });
    });
  });

  it('to the very object that the source gave before replaces the pod', async () => {
    const node = await startNode([], mine);
    const given = pod({ containers: [container('app', { env: [{ name: 'V', value: '1' }] })] });
    for (const value of ['1', '2']) {
      given.spec.containers[0].env[0].value = value;
      node.workers.feed('mine').replace([given]);
      await node.wait(10);
    }
    expect(node.story(/start/)).toEqual(['0 start app', '10 start app']);
  });

  it.each([
    ['labels', ({ metadata }) => (metadata.labels = { a: 'b' })],
    ['an image', app((own) => Object.assign(own, { image: 'app:latest', imagePullPolicy: undefined }))],
    ['the deadline', ({ spec }) => (spec.activeDeadlineSeconds = 600)],
    ['ephemeral containers', ({ spec }) => (spec.ephemeralContainers = [container('debug')])],
    ['resources', app((own) => (own.resources = { requests: { cpu: '1' } }))],
    ['nothing to an empty list', app((own) => (own.env = []))],
  ])('of %s is made in place', async (_, change) => {
    const node = await startNode(pod(), slow);
    const { sandbox } = node.view();
    await node.edit(change);
    await node.wait(10);
    expect([node.view().sandbox.id, node.isReady()]).toEqual([sandbox.id, true]);
  });
});

describe.each([
  ['one UID', pod({ containers: [container('other')] })],
  ['two UIDs', pod({ containers: [container('other')] }, { uid: 'other' })],
])('two sources that give one name, with %s', (_, rival) => {
  const options = { ...mine, otherSources: { second: [rival] } };

  it('leave the pod to the first, and the second is warned once', async () => {
    const node = await startNode(pod(), options);
    const second = node.workers.feed('second');
    second.replace([rival]);
    expect(node.logs).toMatchObject([
      { level: 'warn', source: 'second', message: expect.stringContaining('source mine') },
    ]);
    second.remove(rival);
    second.replace([]);
    await node.wait(60);
    expect(node.story()).toEqual(['0 start app']);
  });

  it('leave it to the first after a restart, though the second reports sooner', async () => {
    const node = await startNode(pod(), options);
    await node.restart({ silent: true });
    await node.wait(10);
    node.report();
    await node.wait(10);
    expect(node.story()).toEqual(['0 start app']);
  });

  it('leave it to the first when that replaces it', async () => {
    const node = await startNode(pod(), options);
    await node.edit(app((own) => (own.args = ['2'])));
    expect(node.story(/start/)).toEqual(['0 start app', '0 start app']);
  });

  it("run the second's once the first has let go", async () => {
    const node = await startNode(pod(), { ...options, programs: { app: lingers(5) } });
    await node.remove();
    await node.wait(10);
    expect(node.story(/start/)).toEqual(['0 start app', '5 start other']);
  });
});

it.each([uid, 'other'])('runs the last of two pods of one name in a list, and warns once (UID %s)', async (second) => {
  const node = await startNode([], mine);
  for (let polls = 0; polls < 3; polls++) {
    node.workers.feed('mine').replace([pod(), pod({ containers: [container('other')] }, { uid: second })]);
    await node.wait(10);
  }
  expect(node.story()).toEqual(['0 start other']);
  expect(node.logs).toMatchObject([{ level: 'warn', message: expect.stringContaining('two pods of one name') }]);
});

it("does not let an API pod's name keep a static pod from running", async () => {
  const node = await startNode(pod(), { otherSources: { file: [pod({}, { uid: 'static' })] } });
  expect([node.isReady(), node.isReady('static')]).toEqual([true, true]);
});

describe('a static pod that is moved away and back', () => {
  const options = { source: 'file', programs: { app: lingers(5) } };

  it.each([
    ['while it stops', 0],
    ['after it has stopped', 10],
  ])('runs again, though the agent restarts %s', async (_, downSeconds) => {
    const node = await startNode(pod(), options);
    await node.remove();
    await node.put(pod());
    await node.stop();
    await node.wait(downSeconds);
    await node.start();
    await node.wait(10);
    expect(node.story(/start/)).toEqual(['0 start app', `${downSeconds || 5} start app`]);
    expect(node.isReady()).toBe(true);
  });

  it('runs again from the checkpoint of release 0.1.0, which does not say why it was stopped', async () => {
    const node = await startNode(pod(), options);
    await node.remove();
    await node.stop();
    node.disk.pods.set(uid, node.disk.pods.get(uid).replace(',"removing":true', ''));
    expect(node.disk.pods.get(uid)).not.toContain('removing');
    await node.put(pod());
    await node.start();
    await node.wait(10);
    expect(node.isReady()).toBe(true);
  });
});
