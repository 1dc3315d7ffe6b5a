import { PodwrightError } from '@podwright/contracts';
import { expandVariables } from '@podwright/pod-model';
import { container, createManualClock, memorySetup, pod } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { honouredFields } from './steps-of';
import { withSteps } from './with-steps';

const { signal } = new AbortController();
const ALL = { mounts: true, podNetwork: true, securityContext: true, devices: true, runtimeHandlers: true };

/** The steps are owned by plugins named a, b and so on. */
function setupWith(steps, { capabilities = ALL, ...deps } = {}) {
  const { podSetup: inner } = memorySetup();
  const clock = createManualClock();
  const owned = steps.map((step, index) => ({ owner: 'abc'[index], step, host: `host of ${'abc'[index]}` }));
  const setup = withSteps(inner, owned, { clock, runtime: { capabilities }, ...deps });
  async function configure(fields = {}) {
    const app = container('app', fields);
    const subject = pod({ containers: [app] });
    const sandbox = await setup.sandboxConfig(subject, 0);
    return setup.containerConfig({ pod: subject, container: app, sandbox, podIps: [], attempt: 0, signal });
  }
  return { setup, inner, clock, configure };
}

const adds = (delta) => ({ adjustContainer: () => delta });
const mountAt = (containerPath) => ({ hostPath: '/h', containerPath, readOnly: false });

describe('prepare and release', () => {
  it('go setup first, then the steps in order, and back in reverse', async () => {
    const calls = [];
    const step = {
      prepare: ({ host }) => void calls.push(`prepare ${host}`),
      release: (_uid, _signal, host) => void calls.push(`release ${host}`),
    };
    const { setup, inner } = setupWith([step, step]);
    inner.prepare = async () => void calls.push('prepare');
    inner.remove = async () => void calls.push('remove');
    await setup.prepare(pod(), signal);
    await setup.remove('uid', signal);
    expect(calls.join(', ').replaceAll('host of ', '')).toBe(
      'prepare, prepare a, prepare b, release b, release a, remove',
    );
  });

  it("leave the pod's folder alone while a step fails to release", async () => {
    const { setup, inner } = setupWith([{ release: () => Promise.reject(new Error('still mounted')) }]);
    await setup.prepare(pod(), signal);
    await expect(setup.remove(pod().metadata.uid, signal)).rejects.toThrow(
      'The plugin a failed in release: still mounted',
    );
    expect(await inner.list()).toHaveLength(1);
  });

  it('settle only once every concurrent step has', async () => {
    const slow = { prepare: () => new Promise((resolve) => clock.after(500, resolve)) };
    const failing = { prepare: () => Promise.reject(new PodwrightError('not-found', 'no such claim')) };
    const { setup, clock } = setupWith([failing, slow], { concurrent: true });
    let outcome;
    setup.prepare(pod(), signal).catch((error) => (outcome = error.message));
    await clock.advance(499);
    expect(outcome).toBeUndefined();
    await clock.advance(1);
    expect(outcome).toBe('no such claim');
  });

  it('list the orphans that only a step knows of', async () => {
    const { setup } = setupWith([{ list: () => ['orphan', pod().metadata.uid] }]);
    await setup.prepare(pod(), signal);
    expect(await setup.list()).toEqual([pod().metadata.uid, 'orphan']);
  });
});

describe('deltas', () => {
  it('give variables in time for $(NAME), as they are, and let the container override them', async () => {
    const { inner, configure } = setupWith([adds({ env: { PRICE: '$$5 $(X)', LEVEL: 'step' } })]);
    const literal = inner.containerConfig;
    inner.containerConfig = async (request) => {
      const env = {};
      for (const { name, value } of request.container.env) env[name] = expandVariables(value, (key) => env[key]);
      return { ...(await literal(request)), env };
    };
    const env = [
      { name: 'TAG', value: 'costs $(PRICE)' },
      { name: 'LEVEL', value: 'own' },
    ];
    const config = await configure({ env });
    expect(config.env).toEqual({ PRICE: '$$5 $(X)', TAG: 'costs $$5 $(X)', LEVEL: 'own' });
    expect(config.spec.env).toEqual(env);
  });

  it('of several steps add up', async () => {
    const device = { hostPath: '/dev/null', containerPath: '/dev/w', permissions: 'rw' };
    const { configure } = setupWith([
      { ...adds({ env: { A: '1' }, mounts: [mountAt('/a')] }), adjustSandbox: () => ({ runtimeHandler: 'crun' }) },
      adds({ env: { B: '2' }, mounts: [mountAt('/b')], devices: [device], supplementalGroups: [7] }),
    ]);
    expect(await configure()).toMatchObject({
      env: { A: '1', B: '2' },
      mounts: [mountAt('/a'), mountAt('/b')],
      devices: [device],
      security: { supplementalGroups: [7] },
      sandbox: { runtimeHandler: 'crun' },
    });
  });

  it.each([
    [adds({ env: { V: '1' } }), adds({ env: { V: '1' } }), 'the variable "V"'],
    [adds({ mounts: [mountAt('/x')] }), adds({ devices: [mountAt('/x/')] }), 'the path "/x"'],
    [
      { adjustSandbox: () => ({ runtimeHandler: 'x' }) },
      { adjustSandbox: () => ({ runtimeHandler: 'y' }) },
      'runtimeHandler',
    ],
  ])('that clash are an error that names both plugins (%#)', async (first, second, what) => {
    await expect(setupWith([first, second]).configure()).rejects.toThrow(`The plugins a and b both set ${what}`);
  });

  it("do not hide one of the pod's own volumes", async () => {
    const { configure } = setupWith([adds({ mounts: [mountAt('/data')] })]);
    await expect(configure({ volumeMounts: [{ name: 'v', mountPath: '/data/' }] })).rejects.toThrow('the volume "v"');
  });

  it('are refused where the runtime would ignore them, unless they are empty', async () => {
    const configure = (delta) => setupWith([adds(delta)], { capabilities: {} }).configure();
    await expect(configure({ cdiDevices: ['a/b=c'] })).rejects.toThrow(/plugin a sets cdiDevices.*"cdiDevices"/);
    await expect(configure({ envs: { A: '1' } })).rejects.toThrow('The plugin a sets envs. A step may set env,');
    expect(await configure({ cdiDevices: [], annotations: {} })).not.toHaveProperty('cdiDevices');
  });

  it("get a step's volume mounted by a setup that knows nothing of steps", async () => {
    const { inner, configure } = setupWith([adds({ volumes: { data: { hostPath: '/mnt/pv', readOnly: true } } })]);
    const plain = inner.containerConfig;
    inner.containerConfig = async (request) => ({ ...(await plain(request)), mounts: [] });
    const mount = { name: 'data', mountPath: 'data' };
    expect((await configure({ volumeMounts: [mount] })).mounts).toEqual([
      { hostPath: '/mnt/pv', containerPath: '/data', readOnly: true },
    ]);
    await expect(configure({ volumeMounts: [{ ...mount, subPath: 'a' }] })).rejects.toThrow('subPath');
  });
});

it("keeps the pod's own credentials, and the other steps', when a step fails or hangs", async () => {
  const failed = [];
  const steps = [() => Promise.reject(new Error('no')), () => new Promise(() => {}), () => [{ server: 'third' }]];
  const { setup, inner, clock } = setupWith(
    steps.map((credentials) => ({ credentials })),
    { onCredentialsError: (owner) => failed.push(owner) },
  );
  inner.pullCredentials = async () => [{ server: 'own' }];
  const [found] = await Promise.all([setup.pullCredentials(pod(), 'app:1', signal), clock.advance(65_000)]);
  expect([found, failed]).toEqual([
    [{ server: 'own' }, { server: 'third' }],
    ['a', 'b'],
  ]);
});

it('gathers the honoured fields, past a step that throws and a `steps` that is something else', () => {
  const plugins = [
    { name: 'old', steps: ['fetch', 'build'] },
    { name: 'broken', steps: [{ honours: () => JSON.parse('{') }] },
    { name: 'good', steps: [{ honours: () => [['spec', 'runtimeClassName']] }] },
  ];
  const failed = [];
  expect(honouredFields(plugins, pod(), ({ name }) => failed.push(name))).toEqual([['spec', 'runtimeClassName']]);
  expect(failed).toEqual(['broken']);
});

it.each([[{ PORT: 80 }], [[{ name: 'PORT', value: '80' }]]])('names the plugin whose env is %j', async (env) => {
  await expect(setupWith([adds({ env })]).configure()).rejects.toThrow('The plugin a sets env, which must be strings');
});

it('tells of a step that honours a bare path in place of a list of them', () => {
  const errors = [];
  const plugin = { name: 'a', steps: [{ honours: () => ['spec', 'volumes', 0] }] };
  expect(honouredFields([plugin], pod(), (_, error) => errors.push(error.message))).toEqual([]);
  expect(errors).toEqual([expect.stringContaining('a list of paths')]);
});
