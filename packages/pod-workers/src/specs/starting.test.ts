import { PodwrightError } from '@podwright/contracts';
import { describe, expect, it } from 'vitest';
import { container, hang, pod, startNode } from './node.test-kit';

const waiting = (node) => node.changes((_, of) => of('app').state.waiting?.reason ?? 'running');
const withApp = (fields) => pod({ containers: [container('app', fields)] });

it('tells of a start in the events and conditions of the kubelet', async () => {
  const node = await startNode(pod({}, { generation: 3 }));
  expect(node.events.map(({ reason }) => reason)).toEqual(['Pulling', 'Pulled', 'Created', 'Started']);
  expect(node.events[3].involvedObject.fieldPath).toBe('spec.containers{app}');
  expect(node.status()).toMatchObject({ phase: 'Running', hostIP: '127.0.0.1', observedGeneration: 3 });
  expect(node.status().conditions.map(({ type, status }) => `${type} ${status}`)).toEqual(
    ['PodReadyToStartContainers', 'Initialized', 'Ready', 'ContainersReady', 'PodScheduled'].map((t) => `${t} True`),
  );
});

describe('a pull', () => {
  it('that fails shows its error, then its back-off, and is tried at doubling intervals', async () => {
    const tries = [];
    const pull = async () => {
      if (tries.push(node?.now() ?? 0) < 4) throw new Error('no such host');
    };
    let node = undefined;
    node = await startNode(pod(), { pull });
    expect(node.container('app').state.waiting).toEqual({ reason: 'ErrImagePull', message: 'no such host' });
    await node.wait(100);
    expect(tries).toEqual([0, 10, 30, 70]);
    expect(waiting(node).slice(1, 5)).toEqual([
      ...['0 ErrImagePull', '1 ImagePullBackOff', '10 ErrImagePull', '11 ImagePullBackOff'],
    ]);
    expect(node.said('Failed')[0]).toBe('Failed to pull image "app:1": no such host');
    expect(node.container('app')).toMatchObject({ ready: true, restartCount: 0 });
  });

  it.each([
    ['fails', () => Promise.reject(new Error('not found'))],
    ['hangs', hang],
  ])('that %s gives way at once to a corrected image', async (_, bad) => {
    const node = await startNode(pod(), { pull: (image) => (image === 'app:1' ? bad() : undefined) });
    await node.wait(5);
    await node.setImage('app', 'app:2');
    expect(node.story()).toEqual(['5 start app']);
  });

  it('that fails holds up no later container', async () => {
    const containers = [container('app', { image: 'missing:1' }), container('other')];
    const pull = (image) => (image === 'missing:1' ? Promise.reject(new Error('not found')) : undefined);
    const node = await startNode(pod({ containers }), { pull });
    expect(node.story()).toEqual(['0 start other']);
    expect(node.status().phase).toBe('Pending');
  });

  it.each([
    ['Always', 2],
    ['IfNotPresent', 1],
  ])('under the policy %s happens %i times for two instances', async (imagePullPolicy, pulls) => {
    const node = await startNode(withApp({ imagePullPolicy }));
    node.instance('app').exit(1);
    await node.wait(1);
    expect([node.said('Pulling').length, node.restartCounts().app]).toEqual([pulls, 1]);
  });

  it.each([
    [[], 'ErrImagePull'],
    [['wrong', 'right'], 'running'],
  ])('from a private registry tries the passwords %j in order', async (passwords, outcome) => {
    const node = await startNode(pod(), {
      setup: () => ({ pullCredentials: async () => passwords.map((password) => ({ server: 'r', password })) }),
      runtime: ({ images }) => ({
        images: {
          ...images,
          pull: (name, options) =>
            options.credentials?.password === 'right' ? images.pull(name, options) : Promise.reject(new Error('401')),
        },
      }),
    });
    expect(waiting(node).at(-1)).toBe(`0 ${outcome}`);
  });

  it.each([
    [{ imagePullPolicy: 'Never' }, 'ErrImageNeverPull'],
    [{ image: 'Not An Image' }, 'InvalidImageName'],
  ])('is not tried for %j', async (fields, reason) => {
    const node = await startNode(withApp(fields));
    await node.wait(30);
    expect(waiting(node)).toEqual(['0 ContainerCreating', `0 ${reason}`]);
    expect(node.said('Pulling')).toEqual([]);
  });
});

describe('a step that fails', () => {
  /** Options under which one method of the setup or the runtime rejects until `mend` is called. */
  function broken(part, method, error) {
    let isBroken = true;
    const replace = (real) => ({ [method]: (...call) => (isBroken ? Promise.reject(error) : real[method](...call)) });
    return { [part]: replace, mend: () => (isBroken = false) };
  }

  it.each([
    ['setup', 'prepare', 'not-found', 'ContainerCreating', 'FailedMount'],
    ['setup', 'prepare', 'unsupported', 'UnsupportedField', 'UnsupportedField'],
    ['runtime', 'createSandbox', 'operation-failed', 'ContainerCreating', 'FailedCreatePodSandBox'],
    ['setup', 'containerConfig', 'not-found', 'CreateContainerConfigError', 'Failed'],
    ['runtime', 'createContainer', 'operation-failed', 'CreateContainerError', 'Failed'],
    ['runtime', 'startContainer', 'operation-failed', 'RunContainerError', 'Failed'],
  ])("in the %s's %s with %s shows as %s, and is tried again", async (part, method, code, reason, event) => {
    const options = broken(part, method, new PodwrightError(code, 'the fault'));
    const node = await startNode(pod(), options);
    await node.wait(60);
    expect(node.container('app').state.waiting).toEqual({ reason, message: expect.stringContaining('the fault') });
    expect(node.said(event)[0]).toContain('the fault');
    options.mend();
    await node.wait(10);
    expect(node.container('app')).toMatchObject({ ready: true, restartCount: 0 });
  });

  it('with a passing refusal is tried again after 50 ms, and nobody is told', async () => {
    const options = broken('setup', 'prepare', new PodwrightError('permission-denied', '403'));
    const node = await startNode(pod(), options);
    options.mend();
    await node.wait(1);
    expect(node.story()).toEqual(['0.05 start app']);
    expect(node.said('FailedMount')).toEqual([]);
  });
});

it('lets no slow pod delay another', async () => {
  const slow = Array.from({ length: 3 }, (_, index) => pod({}, { name: `slow-${index}` }));
  const runtime = (real) => ({
    createSandbox: (config, signal) => (config.pod.name === 'web' ? real.createSandbox(config, signal) : hang()),
  });
  const node = await startNode([...slow, pod()], { runtime });
  expect(node.story()).toEqual(['0 start app']);
});

it("puts the address of the node's primary family first, in the status and for probes", async () => {
  const dualStack = ({ sandboxes, ...rest }) => ({
    ...rest,
    sandboxes: sandboxes.map((one) => ({ ...one, ips: ['10.0.0.2', 'fd00::2'] })),
  });
  const runtime = (real) => ({ list: async (options) => (await real.list(options)).map(dualStack) });
  const dialled = new Set();
  const httpGet = async (_, { target }) => (dialled.add(target.addresses[0]), { status: 'success' });
  const containers = [container('app', { readinessProbe: { httpGet: { port: 80 } } })];
  const node = await startNode(pod({ containers }), {
    runtime,
    nodeIps: ['fd01::1', '192.0.2.1'],
    probeHandlers: { httpGet },
  });
  expect(node.status()).toMatchObject({ podIP: 'fd00::2', podIPs: [{ ip: 'fd00::2' }, { ip: '10.0.0.2' }] });
  expect([...dialled]).toEqual(['fd00::2']);
});
