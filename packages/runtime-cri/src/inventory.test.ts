import { expect, it } from 'vitest';
import { POD_LABELS, soon, startFake } from './fake-daemon.test-kit';

it('asks for a status once in each state', async () => {
  const fake = await startFake();
  const methodsOfAList = async () => {
    await fake.instance();
    return fake.calls
      .splice(0)
      .map(({ method }) => method)
      .sort();
  };
  const lists = ['ListContainers', 'ListPodSandbox'];
  expect(await methodsOfAList()).toEqual(['ContainerStatus', ...lists, 'PodSandboxStatus']);
  expect(await methodsOfAList()).toEqual(lists);
  fake.exit({ exitCode: 1 });
  fake.sandbox.state = 'SANDBOX_NOTREADY';
  expect(await methodsOfAList()).toEqual(['ContainerStatus', ...lists]);
  expect(await methodsOfAList()).toEqual(lists);
});

it('asks again about a ready sandbox that had no address', async () => {
  const { runtime, signal, sandbox } = await startFake();
  const ips = async () => (await runtime.list({ signal }))[0].sandboxes[0].ips;
  sandbox.network = {};
  expect(await ips()).toEqual([]);
  sandbox.network = { ip: '10.0.0.2', additionalIps: [{ ip: 'fd00::2' }] };
  expect(await ips()).toEqual(['10.0.0.2', 'fd00::2']);
});

it('waits for an OOM flag that comes after the exit', async () => {
  const fake = await startFake();
  fake.exit({ exitCode: 137, reason: 'Error' });
  const shown = fake.instance();
  await soon(() => fake.clock.pendingTimers());
  fake.container.reason = 'OOMKilled';
  await fake.clock.advance(100);
  expect((await shown).exit).toMatchObject({ code: 137, reason: 'OOMKilled' });
});

it('does not wait for it after a kill that was asked for, and never changes an exit that it has shown', async () => {
  const fake = await startFake({ handlers: { StopContainer: () => ({}) } });
  await fake.instance();
  await fake.runtime.stopContainer('c1', { graceMs: 0, signal: fake.signal });
  fake.exit({ exitCode: 137, reason: 'Error' });
  const first = await fake.instance();
  fake.container.reason = 'OOMKilled';
  expect(first.exit.reason).toBe('Error');
  expect(await fake.instance()).toEqual(first);
});

it('reads a container that the kubelet made', async () => {
  const fake = await startFake();
  Object.assign(fake.container, {
    metadata: { name: 'app', attempt: 4 },
    startedAt: 1_700_000_000_123_456_000,
    image: { image: 'docker.io/library/nginx:1' },
    imageRef: 'docker.io/library/nginx@sha256:ab',
    mounts: [{ containerPath: '/dev/termination-log', hostPath: '/var/lib/kubelet/pods/u1/containers/app/9f' }],
    annotations: {
      'io.kubernetes.container.hash': '8e45cbd0',
      'io.kubernetes.container.restartCount': '4',
      'io.kubernetes.container.terminationMessagePath': '/dev/termination-log',
      'io.kubernetes.pod.terminationGracePeriod': '45',
    },
  });
  expect(await fake.instance()).toMatchObject({
    name: 'app',
    attempt: 4,
    hash: '8e45cbd0',
    startedAt: 1_700_000_000_123,
    gracePeriodSeconds: 45,
    imageId: 'docker.io/library/nginx@sha256:ab',
    terminationMessageFile: '/var/lib/kubelet/pods/u1/containers/app/9f',
  });
});

it("leaves out what is a run's, is no pod's, or goes while it is listed", async () => {
  const containers = [
    { id: 'c1', labels: { ...POD_LABELS, 'io.podwright.run': 'r' } },
    { id: 'c1', labels: {} },
    { id: 'gone', labels: POD_LABELS },
  ];
  const { runtime, signal } = await startFake({ handlers: { ListContainers: () => ({ containers }) } });
  expect(await runtime.list({ signal })).toMatchObject([{ sandboxes: [{ id: 's1' }], instances: [] }]);
});
