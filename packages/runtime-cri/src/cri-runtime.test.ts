import { status } from '@grpc/grpc-js';
import { describe, expect, it } from 'vitest';
import { POD_LABELS, soon, startFake, temporaryFolder } from './fake-daemon.test-kit';
import { criRuntime } from './index';

const sandbox = {
  attempt: 1,
  annotations: {},
  hostPorts: [],
  sysctls: {},
  security: { runAsGroup: 5 },
  pod: { name: 'web', namespace: 'shop', uid: 'u1' },
  labels: { app: 'web', 'io.kubernetes.pod.uid': 'forged', 'io.podwright.run': 'forged' },
  namespaces: { network: 'host', ipc: 'pod', pid: 'container' },
};

const READY = [{ type: 'RuntimeReady', status: true }];
/** What containerd 2 answers. 1.6 has the conditions alone. */
const NEWER_STATUS = {
  status: { conditions: READY },
  info: { config: '{"enableCDI":true}' },
  runtimeHandlers: [{ name: 'crun' }, { features: { recursiveReadOnlyMounts: true, userNamespaces: true } }],
  features: { supplementalGroupsPolicy: true },
};

async function requestFor(fields, answer = { status: { conditions: READY } }) {
  const fake = await startFake({ handlers: { CreateContainer: () => ({ containerId: 'c2' }), Status: () => answer } });
  const config = {
    sandbox,
    name: 'app',
    attempt: 2,
    hash: 'c0ffee',
    image: 'app:1',
    gracePeriodSeconds: 30,
    command: [],
    args: [],
    env: {},
    mounts: [],
    resources: {},
    security: {},
    spec: {},
    ...fields,
  };
  await fake.runtime.createContainer('s1', config, fake.signal);
  return fake.requestsOf('CreateContainer')[0];
}

describe('a new container', () => {
  it('is marked as the kubelet marks it, whatever labels its pod has', async () => {
    const spec = {
      ports: [{ containerPort: 80 }],
      lifecycle: { preStop: { sleep: { seconds: 1 } } },
      terminationMessagePath: '/end',
    };
    const { config, sandboxConfig } = await requestFor({ spec });
    expect(sandboxConfig.labels).toEqual({ app: 'web', ...POD_LABELS });
    expect(config.labels).toEqual({ ...POD_LABELS, 'io.kubernetes.container.name': 'app' });
    expect(config.logPath).toBe('app/2.log');
    expect(config.annotations).toEqual({
      'io.kubernetes.container.hash': 'c0ffee',
      'io.kubernetes.container.restartCount': '2',
      'io.kubernetes.container.terminationMessagePath': '/end',
      'io.kubernetes.container.terminationMessagePolicy': 'File',
      'io.kubernetes.container.preStopHandler': '{"sleep":{"seconds":1}}',
      'io.kubernetes.container.ports': '[{"containerPort":80}]',
      'io.kubernetes.pod.terminationGracePeriod': '30',
    });
  });

  it('gets its profiles, and the root user if it names a group alone', async () => {
    const security = {
      runAsGroup: 5,
      privileged: true,
      maskedPaths: ['/proc/keys'],
      seLinuxOptions: { level: 's0:c1' },
      seccompProfile: { type: 'Localhost', localhostProfile: '/profiles/a.json' },
      appArmorProfile: { type: 'Localhost', localhostProfile: 'strict' },
    };
    const { config, sandboxConfig } = await requestFor({ security });
    expect(sandboxConfig.linux.securityContext.runAsGroup).toBeUndefined();
    expect(config.linux.securityContext).toMatchObject({
      runAsUser: { value: 0 },
      runAsGroup: { value: 5 },
      privileged: true,
      maskedPaths: ['/proc/keys'],
      namespaceOptions: { network: 'NODE', ipc: 'POD', pid: 'CONTAINER' },
      selinuxOptions: { level: 's0:c1' },
      seccomp: { profileType: 'Localhost', localhostRef: '/profiles/a.json' },
      apparmor: { profileType: 'Localhost', localhostRef: 'strict' },
      apparmorProfile: 'localhost/strict',
    });
  });
});

describe('fields that an older daemon would skip', () => {
  const mount = { hostPath: '/a', containerPath: '/b', readOnly: true };
  const mountOf = async (...args) => (await requestFor(...args)).config.mounts[0];

  it('are sent to one that has them', async () => {
    const { config } = await requestFor(
      {
        sandbox: { ...sandbox, userNamespace: { hostId: 65_536, length: 1000 } },
        mounts: [{ ...mount, recursiveReadOnly: 'Enabled' }],
        security: { strictGroups: true },
        cdiDevices: ['example.com/gpu=0'],
        annotations: { mine: 'a', 'io.kubernetes.container.hash': 'forged' },
        resources: { hugePages: { '2MB': 4 * 2 ** 20 } },
      },
      NEWER_STATUS,
    );
    const ids = [{ hostId: 65_536, containerId: 0, length: 1000 }];
    expect(config).toMatchObject({
      mounts: [{ recursiveReadOnly: true, uidMappings: ids, gidMappings: ids }],
      cdiDevices: [{ name: 'example.com/gpu=0' }],
      annotations: { mine: 'a', 'io.kubernetes.container.hash': 'c0ffee' },
      linux: {
        resources: { hugepageLimits: [{ pageSize: '2MB', limit: 4 * 2 ** 20 }] },
        securityContext: {
          supplementalGroupsPolicy: 'Strict',
          namespaceOptions: { usernsOptions: { mode: 'POD', uids: ids, gids: ids } },
        },
      },
    });
  });

  it.each([
    ['recursiveReadOnly', { mounts: [{ ...mount, recursiveReadOnly: 'Enabled' }] }],
    ['supplementalGroupsPolicy', { security: { strictGroups: true } }],
    ['enable_cdi', { cdiDevices: ['example.com/gpu=0'] }],
  ])('are refused for one that has not: %s', async (word, fields) => {
    const refusal = { code: 'unsupported', message: expect.stringContaining(word) };
    await expect(requestFor(fields)).rejects.toMatchObject(refusal);
  });

  it("follow the pod's own handler", async () => {
    const mounts = [{ ...mount, recursiveReadOnly: 'IfPossible' }];
    expect((await mountOf({ mounts }, NEWER_STATUS)).recursiveReadOnly).toBe(true);
    const onCrun = { ...sandbox, runtimeHandler: 'crun' };
    expect((await mountOf({ mounts, sandbox: onCrun }, NEWER_STATUS)).recursiveReadOnly).toBeUndefined();
    const { runtime, signal } = await startFake({ handlers: { Status: () => NEWER_STATUS } });
    const mapped = { ...onCrun, userNamespace: { hostId: 65_536, length: 65_536 } };
    await expect(runtime.createSandbox(mapped, signal)).rejects.toThrow('does not support hostUsers: false');
    expect(await runtime.info(signal)).toMatchObject({
      handlers: [{ name: '', userNamespaces: true }, { name: 'crun' }],
      features: { supplementalGroupsPolicy: true },
    });
  });
});

it("sends a pull the sandbox's configuration, from which CRI-O takes the namespace", async () => {
  const handlers = { PullImage: () => ({ imageRef: 'a' }), ImageStatus: () => ({ image: { id: 'a' } }) };
  const { runtime, signal, requestsOf } = await startFake({ handlers });
  await runtime.images.pull('app:1', { sandbox, signal });
  expect(requestsOf('PullImage')[0].sandboxConfig.metadata).toMatchObject({ namespace: 'shop' });
});

it("takes cri-dockerd's stream URL, which has no scheme, and refuses one with no host", async () => {
  const urls = ['//127.0.0.1:4000/exec/a', '/exec/a'];
  const { runtime, signal } = await startFake({ handlers: { Exec: () => ({ url: urls.shift() }) } });
  expect(String(await runtime.streams.exec('c1', ['sh'], {}, signal))).toBe('http://127.0.0.1:4000/exec/a');
  await expect(runtime.streams.exec('c1', ['sh'], {}, signal)).rejects.toThrow('no absolute URL');
});

it.each([
  ['failed to start containerd task "c1": context canceled', true],
  ['failed to create containerd task: context canceled', false],
])('after "%s" shows that the command may have run: %s', async (message, mayHaveRun) => {
  const fake = await startFake();
  fake.exit({ exitCode: 128, reason: 'StartError', message });
  const { startedAt, exit } = await fake.instance();
  expect(startedAt).toBe(mayHaveRun ? exit.finishedAt : undefined);
});

it('rejects an aborted exec at once, and cancels it only after it has had time to start', async () => {
  const handlers = { ExecSync: () => new Promise(() => {}), ReopenContainerLog: () => ({}) };
  const { runtime, signal, clock, calls } = await startFake({ handlers });
  const caller = new AbortController();
  const running = runtime.exec('c1', ['sleep', '9'], { signal: caller.signal });
  const { call } = await soon(() => calls[0]);
  caller.abort(new Error('enough'));
  await expect(running).rejects.toThrow('enough');
  await clock.advance(1999);
  // A cancellation would have arrived before this call.
  await runtime.reopenLog('c1', signal);
  expect(call.cancelled).toBe(false);
  await clock.advance(1);
  await soon(() => call.cancelled);
});

it('kills on time after a grace that is not whole seconds', async () => {
  const fake = await startFake({ handlers: { StopContainer: () => new Promise(() => {}) } });
  fake.runtime.stopContainer('c1', { graceMs: 1500, signal: fake.signal }).catch(() => {});
  await fake.clock.advance(1500);
  await soon(() => fake.requestsOf('StopContainer').length === 2);
  expect(
    fake
      .requestsOf('StopContainer')
      .map(({ timeout }) => timeout)
      .sort(),
  ).toEqual([0, 2]);
});

it("pulls with credentials, and tells an image's root user from none", async () => {
  const image = { id: 'sha256:ab', size: 5e9, uid: {} };
  const handlers = { PullImage: () => ({ imageRef: image.id }), ImageStatus: () => ({ image }) };
  const { runtime, signal, requestsOf } = await startFake({ handlers });
  const credentials = { server: 'registry.test:5000', username: 'me', password: 'pw' };
  expect(await runtime.images.pull('app:1', { credentials, signal })).toEqual({
    id: image.id,
    sizeBytes: 5e9,
    user: '0',
  });
  expect(requestsOf('PullImage')).toEqual([{ image: { image: 'app:1' }, auth: { username: 'me', password: 'pw' } }]);
  delete image.uid;
  expect((await runtime.images.find('app:1', signal)).user).toBeUndefined();
});

it('passes on the pod CIDR, and tells a network that is not ready from a runtime that is not', async () => {
  const conditions = [
    { type: 'RuntimeReady', status: true },
    { type: 'NetworkReady', message: 'no CNI configuration' },
  ];
  const handlers = { Status: () => ({ status: { conditions } }), UpdateRuntimeConfig: () => ({}) };
  const { runtime, signal, requestsOf } = await startFake({ handlers });
  await runtime.setPodCidr('10.1.0.0/24', signal);
  expect(requestsOf('UpdateRuntimeConfig')).toEqual([{ runtimeConfig: { networkConfig: { podCidr: '10.1.0.0/24' } } }]);
  expect(await runtime.info(signal)).toEqual({
    name: 'containerd',
    version: '1.6.20',
    networkProblem: 'no CNI configuration',
  });
  conditions[0].status = false;
  await expect(runtime.info(signal)).rejects.toMatchObject({ code: 'unavailable' });
});

describe('errors', () => {
  it.each([
    [status.UNKNOWN, 'server is not initialized yet', 'unavailable', /No CRI runtime answers/],
    [status.UNKNOWN, 'name "a" is reserved for "b"', 'conflict', /reserved/],
    [status.UNKNOWN, 'no space left on device', 'operation-failed', /no space/],
    [status.UNIMPLEMENTED, 'unknown service runtime.v1.RuntimeService', 'unsupported', /disabled_plugins/],
  ])('%i "%s" is %s', async (grpcCode, details, code, message) => {
    const RunPodSandbox = () => Promise.reject({ code: grpcCode, details });
    const { runtime, signal } = await startFake({ handlers: { RunPodSandbox } });
    await expect(runtime.createSandbox(sandbox, signal)).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
    });
  });

  it('names a socket that is not there', async () => {
    const endpoint = `${temporaryFolder()}/none.sock`;
    const plugin = criRuntime({ endpoint });
    await expect(plugin.runtime.info(new AbortController().signal)).rejects.toThrow(`${endpoint} (ENOENT)`);
    plugin.stop();
  });

  it.each(['', 'unix://', 'tcp://127.0.0.1:1'])('refuses the endpoint %j', (endpoint) => {
    expect(() => criRuntime({ endpoint })).toThrow(/is not a Unix socket/);
  });
});

describe('the cgroup driver', () => {
  async function driverWith(handlers) {
    const { runtime, signal } = await startFake({ handlers });
    return runtime.cgroupDriver(signal);
  }
  const failing = (code, details) => ({ RuntimeConfig: () => Promise.reject({ code, details }) });

  it.each([
    // Zero is left off the wire.
    [{ linux: {} }, 'systemd'],
    [{ linux: { cgroupDriver: 'CGROUPFS' } }, 'cgroupfs'],
    [{}, undefined],
  ])('of %j is %s', async (answer, expected) => {
    expect(await driverWith({ RuntimeConfig: () => answer })).toBe(expected);
  });

  it('is unknown without the call, but not when the daemon is away', async () => {
    expect(await driverWith({})).toBeUndefined();
    expect(await driverWith(failing(status.UNKNOWN, 'not implemented'))).toBeUndefined();
    await expect(driverWith(failing(status.UNAVAILABLE, 'away'))).rejects.toMatchObject({ code: 'unavailable' });
  });
});
