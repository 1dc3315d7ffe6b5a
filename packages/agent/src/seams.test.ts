import { provide, serviceKey, silentLog } from '@podwright/contracts';
import { container, createManualClock, memoryCheckpoints, memoryRuntime, memorySetup, pod } from '@podwright/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createAgent } from './agent';

const { uid } = pod().metadata;
const never = () => new Promise(() => {});

/** A machine on which agents can be started one after another. */
function machine() {
  const clock = createManualClock();
  const [runtime, store, logs] = [memoryRuntime({ clock }), memoryCheckpoints(), []];
  const note = (level) => (message, fields) => logs.push({ level, message, ...fields });
  const log = { ...silentLog, warn: note('warn'), error: note('error') };
  const create = (plugins, options = { log }) =>
    createAgent({ clock, ...options, plugins: [runtime, store, memorySetup(), ...plugins] });
  async function start(plugins, pods = [pod()]) {
    const source = { name: 'source', sources: [{ name: 'mine', start: (feed) => feed.replace(pods) }] };
    const agent = create([source, ...plugins]);
    await agent.start();
    await clock.advance(0);
    return agent;
  }
  return { clock, runtime, store, logs, create, start };
}

/** A plugin that keeps its host where the test can reach it. */
function withHost(name, parts = {}) {
  const plugin = { name, ownMembers: ['host'], start: (host) => void (plugin.host = host), ...parts };
  return plugin;
}

const statusOf = (agent, id = uid) => agent.pods.get(id).pod.status;

describe('services', () => {
  const [A, B] = ['a', 'b'].map(serviceKey);
  const provider = (name, key, rest) => ({ name, provides: [provide(key, () => `from ${name}`)], ...rest });

  it('start providers first and stop them last, whatever the order of the list', async () => {
    const calls = [];
    const hooks = (name) => ({ start: () => void calls.push(name), stop: () => void calls.push(`-${name}`) });
    const user = { name: 'user', needs: [A], ...hooks('user') };
    const plugins = [user, provider('pa', A, { wants: [B], ...hooks('pa') }), provider('pb', B, hooks('pb'))];
    await (await machine().start(plugins)).stop();
    expect(calls).toEqual(['pb', 'pa', 'user', '-user', '-pa', '-pb']);
  });

  it('are found by the name of their key, once the need is declared', async () => {
    const [user, careless] = [withHost('user', { needs: [{ name: 'a' }], wants: [B] }), withHost('careless')];
    await machine().start([user, careless, provider('pa', A)]);
    expect([user.host.use(A), user.host.find(B)]).toEqual(['from pa', undefined]);
    expect(() => user.host.use(B)).toThrow('The plugin user uses "b", which no plugin provides');
    expect(() => careless.host.use(A)).toThrow("Add its key to the plugin's needs or wants");
  });

  it.each([
    [[{ name: 'user', needs: [A] }], 'The plugin user needs "a"'],
    [[provider('pa', A, { needs: [B] }), provider('pb', B, { wants: [A] })], 'pa needs pb needs pa'],
    [[provider('one', A), provider('two', A)], 'two services named "a", from one, two'],
    [['one', 'two'].map((name) => ({ name, routes: { 'GET /x': () => '' } })), '"GET /x", from one, two'],
  ])('that cannot be wired fail at creation (%#)', (plugins, message) => {
    const refusal = expect.objectContaining({ code: 'invalid-wiring', message: expect.stringContaining(message) });
    expect(() => machine().create(plugins)).toThrow(refusal);
  });
});

describe('guards', () => {
  it('run before any checkpoint is read or plugin started', async () => {
    const { store, start } = machine();
    const calls = [];
    store.checkpoints.load = async () => (calls.push('load'), []);
    await start([
      { name: 'early', start: () => void calls.push('start') },
      { name: 'late', guard: () => void calls.push('guard') },
    ]);
    expect(calls).toEqual(['guard', 'load', 'start']);
  });

  it('that passed are stopped when a later one refuses, and nothing is read', async () => {
    const { store, start } = machine();
    const [load, stop] = [vi.spyOn(store.checkpoints, 'load'), vi.fn()];
    const refusing = { name: 'swap', guard: () => Promise.reject(new Error('swap is on')), stop };
    await expect(start([{ name: 'lock', guard() {}, stop }, refusing])).rejects.toThrow('swap is on');
    expect([load.mock.calls.length, stop.mock.calls.length]).toEqual([0, 1]);
  });
});

it('stops while a plugin ignores the signal in its start, and stops that plugin once it has started', async () => {
  const { clock, create } = machine();
  const stop = vi.fn();
  const agent = create([{ name: 'slow', start: () => new Promise((done) => clock.after(60_000, done)), stop }]);
  const starting = agent.start();
  await clock.advance(0);
  await Promise.all([agent.stop(), starting, clock.advance(2000)]);
  expect(stop).not.toHaveBeenCalled();
  await clock.advance(60_000);
  expect(stop).toHaveBeenCalledOnce();
});

describe('reject', () => {
  const refusal = { reason: 'No', message: 'not this one' };

  it('is told the source, and is not overruled by an admit that returns nothing', async () => {
    const picky = { name: 'picky', reject: ({ source }) => (source === 'mine' ? refusal : undefined) };
    const agent = await machine().start([picky, { name: 'careless', admit() {} }]);
    expect(statusOf(agent)).toMatchObject({ phase: 'Failed', reason: 'No' });
  });

  it.each([true, 'too big', { reason: 'No' }])('that returns %j fails the pod, and is named', async (verdict) => {
    const agent = await machine().start([{ name: 'picky', reject: () => verdict }]);
    const message = expect.stringContaining('plugin picky failed: reject must return { reason, message }');
    expect(statusOf(agent)).toMatchObject({ phase: 'Failed', reason: 'UnexpectedAdmissionError', message });
  });

  it("that is the helper of an older plugin's admit fails no pod", async () => {
    const { start, logs } = machine();
    const old = { name: 'old', reject: (message) => ({ reason: 'No', message }), admit: (soFar) => soFar };
    expect(statusOf(await start([old])).phase).toBe('Running');
    expect(logs).toMatchObject([{ plugin: 'old', part: 'reject' }]);
  });

  it('that hangs delays its own pod alone, which fails at the deadline', async () => {
    const { clock, start } = machine();
    const other = pod({}, { name: 'other' });
    const slow = { name: 'slow', reject: (context) => (context.pod.metadata.uid === uid ? never() : undefined) };
    const agent = await start([slow], [pod(), other]);
    await clock.advance(1000);
    expect([statusOf(agent).phase, statusOf(agent, other.metadata.uid).phase]).toEqual(['Pending', 'Running']);
    await clock.advance(30_000);
    expect(statusOf(agent)).toMatchObject({ phase: 'Failed', reason: 'UnexpectedAdmissionError' });
  });
});

it('admits a pod anew once a plugin has preempted for it', async () => {
  let hasRoom = false;
  const full = {
    name: 'full',
    admit: () => (hasRoom ? undefined : { reason: 'OutOfcpu', message: '', shortfall: { cpu: 1 } }),
  };
  const preemption = { name: 'preemption', preempt: async ({ shortfall }) => (hasRoom = shortfall.cpu === 1) };
  expect(statusOf(await machine().start([full, preemption])).phase).toBe('Running');
});

describe('state', () => {
  const reserving = () =>
    withHost('reserving', {
      reject: ({ pod, host }) => host.state.set(pod.metadata.uid, 'w0'),
      steps: [{ release: (id, _signal, host) => host.state.set(id, undefined) }],
    });

  it("that was set at admission is listed for the next agent's start, and goes at release", async () => {
    const { start, clock } = machine();
    await (await start([reserving()])).stop();
    const next = reserving();
    let atStart;
    await start([{ ...next, start: (host) => void ((next.host = host), (atStart = host.state.uids())) }]);
    expect(atStart).toEqual([uid]);
    await Promise.all([next.host.evictPod(uid, { reason: 'Gone', message: '' }), clock.advance(5000)]);
    expect(next.host.state.uids()).toEqual([]);
  });

  it('is released for a pod that a later plugin rejects', async () => {
    const plugin = reserving();
    await machine().start([plugin, { name: 'no', admit: () => ({ reason: 'No', message: '' }) }]);
    expect(plugin.host.state.uids()).toEqual([]);
  });

  it("of the node outlives the agent, and is each plugin's own", async () => {
    const { start } = machine();
    const [a, b] = [withHost('a'), withHost('b')];
    const first = await start([a, b], []);
    await a.host.nodeState.set({ broken: ['w1'] });
    await first.stop();
    await start([a, b], []);
    expect([a.host.nodeState.get(), b.host.nodeState.get()]).toEqual([{ broken: ['w1'] }, undefined]);
  });

  it('that a step did not wait for is stored before a container is created', async () => {
    const { start, store, clock, runtime } = machine();
    store.checkpoints.saveNodeState = () => new Promise((done) => clock.after(500, done));
    await start([{ name: 'hasty', steps: [{ prepare: ({ host }) => void host.nodeState.set('taken') }] }]);
    await clock.advance(499);
    expect(runtime.containers()).toEqual([]);
    await clock.advance(1);
    expect(runtime.containers()).toHaveLength(1);
  });
});

it("runs a plugin's steps around a setup that knows nothing of them", async () => {
  const { start, runtime } = machine();
  const step = { adjustContainer: ({ container, host }) => ({ env: { WHERE: `${container.name}@${host.node.ips}` } }) };
  await start([{ name: 'where', steps: [step] }], [pod({ containers: [container('a')] })]);
  expect(runtime.containers()[0].config.env).toEqual({ WHERE: 'a@127.0.0.1' });
});

it("hands each route its own plugin's host, and shows every plugin the node's whole report", async () => {
  const routes = { 'GET /cpu': ({ host }) => ({ json: [host.nodeState.get(), host.nodeReport.get().capacity] }) };
  const [owner, server] = [withHost('owner', { routes }), withHost('server')];
  await machine().start([owner, server]);
  await owner.host.nodeState.set('mine');
  server.host.nodeReport.set({ capacity: { cpu: 2 } });
  expect(server.host.routes['GET /cpu']({ host: server.host })).toEqual({ json: ['mine', { cpu: 2 }] });
});

it('lists the pods of the sources that answer', async () => {
  const lists = { up: async () => [{ metadata: { name: 'web' }, spec: pod().spec }], down: () => Promise.reject('no') };
  const sources = Object.entries(lists).map(([name, list]) => ({ name, list, start() {} }));
  const plugin = withHost('lister', { sources });
  await machine().start([plugin], []);
  expect(await plugin.host.listSourcePods(plugin.host.signal)).toEqual([{ source: 'up', pod: pod() }]);
});

describe('a warning', () => {
  it.each([
    [{ mutate() {} }, '"mutate" is not a part.'],
    [{ route: {} }, '"route" is not a part. Did you mean "routes"?'],
    [{ steps: ['fetch', 'build'] }, '"steps" must be a list of steps.'],
    [{ steps: { fetch() {} } }, '"steps" must be a list of steps.'],
    [{ steps: [{ prepare() {}, adjustContainers() {} }] }, 'Did you mean "adjustContainer"?'],
    [{ needs: ['postgres'] }, '"needs" must be a list of service keys.'],
    [{ routes: [{ path: '/x' }] }, '"routes" must be functions by "METHOD /path".'],
  ])('is all that a plugin with %o gets, once', async (members, text) => {
    const { start, logs } = machine();
    expect(statusOf(await start([{ name: 'old', ...members }])).phase).toBe('Running');
    expect(logs).toEqual([{ level: 'warn', plugin: 'old', message: expect.stringContaining(text) }]);
  });

  it.each([
    ['reject', 2, 'one parameter'],
    ['guard', 2, 'one parameter'],
    ['preempt', 3, 'two parameters'],
  ])('is raised for a %s of %i parameters, which is never called', async (part, length, most) => {
    const { start, logs } = machine();
    const helper = Object.defineProperty(vi.fn(), 'length', { value: length });
    const full = { name: 'full', admit: () => ({ reason: 'OutOfcpu', message: '', shortfall: { cpu: 1 } }) };
    expect(statusOf(await start([{ name: 'old', [part]: helper }, full])).reason).toBe('OutOfcpu');
    expect(helper).not.toHaveBeenCalled();
    const message = expect.stringContaining(`"${part}" must be a function of at most ${most}.`);
    expect(logs).toEqual([{ level: 'warn', plugin: 'old', message }]);
  });

  it('is not raised for a member that the plugin calls its own, and such a member is never used', async () => {
    const { start, logs } = machine();
    const reject = vi.fn();
    await start([{ name: 'old', ownMembers: ['mutate', 'reject'], mutate() {}, reject, count: 0 }]);
    expect([logs, reject.mock.calls]).toEqual([[], []]);
  });

  it('of the process tells of a plugin that throws, once, when the agent has no log', async () => {
    const emitWarning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    onTestFinished(() => emitWarning.mockRestore());
    const { create, clock } = machine();
    const sources = [{ name: 'mine', start: (feed) => feed.replace([pod(), pod({}, { name: 'other' })]) }];
    await create([{ name: 'bad', sources, readiness: () => JSON.parse('{') }], {}).start();
    await clock.advance(1000);
    expect(emitWarning.mock.calls).toEqual([[expect.stringMatching(/"bad".*"readiness".*JSON/), 'PodwrightWarning']]);
  });
});
