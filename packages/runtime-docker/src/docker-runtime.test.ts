import { describe, expect, it, vi } from 'vitest';
import { fakeDaemon, ID, NEVER, POD, refuse, tempFolder } from './daemon.test-kit';
import { dockerRuntime } from './index';

const until = (check) => vi.waitUntil(check, { timeout: 20_000, interval: 2 });
const EXITED = { Status: 'exited', Running: false, ExitCode: 137, OOMKilled: true, FinishedAt: '2030-01-01T00:00:09Z' };

describe('reaching the daemon', () => {
  it('gives its version, or a coded error that names the socket when nobody answers', async () => {
    const { runtime, signal, requests } = await fakeDaemon();
    expect(await runtime.info(signal)).toEqual({ name: 'docker', version: '20.10.24' });
    expect(requests.slice(0, 2).map(({ url }) => url)).toEqual(['/_ping', '/v1.41/version']);
    const absent = { endpoint: `unix://${tempFolder()}/none.sock`, env: {} };
    const refusal = { code: 'unavailable', message: expect.stringContaining(absent.endpoint) };
    await expect(dockerRuntime(absent).runtime.info(new AbortController().signal)).rejects.toMatchObject(refusal);
  });

  it('negotiates again after an upgrade that dropped its version', async () => {
    const { runtime, signal, routes, requests } = await fakeDaemon();
    await runtime.info(signal);
    expect(requests.at(-1).url).toMatch(/^\/v1\.41\//);
    routes['GET /version'] = { Version: '29.0.0', ApiVersion: '1.52', MinAPIVersion: '1.44' };
    routes['GET /_ping'] = refuse(400, 'client version 1.41 is too old. Minimum supported API version is 1.44');
    await expect(runtime.info(signal)).rejects.toThrow('too old');
    routes['GET /_ping'] = 'OK';
    expect(await runtime.info(signal)).toEqual({ name: 'docker', version: '29.0.0' });
    expect(requests.at(-1).url).toMatch(/^\/v1\.47\//);
  });

  it("rejects with the signal's reason while the daemon is frozen", async () => {
    const { runtime, routes, sent } = await fakeDaemon();
    routes['GET /containers/json'] = () => {};
    const call = new AbortController();
    const listing = runtime.list({ signal: call.signal });
    await until(() => sent('GET /containers/json').length);
    call.abort(new Error('enough'));
    await expect(listing).rejects.toThrow('enough');
  });

  it.each([
    ['systemd', 'systemd'],
    ['cgroupfs', 'cgroupfs'],
    ['none', undefined],
  ])('reads the cgroup driver %s as %s', async (CgroupDriver, expected) => {
    const { runtime, signal, routes } = await fakeDaemon();
    routes['GET /info'] = { CgroupDriver };
    expect(await runtime.cgroupDriver(signal)).toBe(expected);
  });

  it('lists its runtimes as handlers, asking once for each connection', async () => {
    const { runtime, signal, routes, sent } = await fakeDaemon();
    routes['GET /version'] = { Version: '28.5.2', ApiVersion: '1.51' };
    routes['GET /info'] = { KernelVersion: '6.1.0-9-amd64', Runtimes: { runc: {}, crun: {} } };
    await runtime.info(signal);
    const handlers = ['', 'crun', 'runc'].map((name) => ({ name, recursiveReadOnlyMounts: true }));
    expect(await runtime.info(signal)).toMatchObject({ handlers });
    expect(sent('GET /info')).toHaveLength(1);
  });

  it('refuses a relay switch that is neither on nor off', () => {
    expect(() => dockerRuntime({ env: { PODWRIGHT_DOCKER_RELAY: 'maybe' } })).toThrow('Set it to 1 or 0');
  });
});

describe('listing', () => {
  it('costs one request while nothing changes', async () => {
    const { runtime, signal, requests } = await fakeDaemon();
    const first = await runtime.list({ uid: POD.uid, signal });
    requests.length = 0;
    expect(await runtime.list({ uid: POD.uid, signal })).toEqual(first);
    expect(requests.map(({ route }) => route)).toEqual(['GET /containers/json']);
  });

  it("shows an exit that an event told of, though Docker's listing lags, and re-lists after a reconnection", async () => {
    const { runtime, signal, routes, state, clock } = await fakeDaemon();
    const [streams, hints] = [[], []];
    routes['GET /events'] = (response) => (response.flushHeaders(), streams.push(response));
    runtime.watch((uid) => hints.push(uid), signal);
    await until(() => hints.length === 1);
    await runtime.list({ signal });

    Object.assign(state, EXITED);
    streams[0].write(`${JSON.stringify({ Actor: { ID, Attributes: { 'io.kubernetes.pod.uid': POD.uid } } })}\n`);
    await until(() => hints.length === 2);
    expect((await runtime.list({ signal }))[0].instances[0].exit).toMatchObject({ code: 137, reason: 'OOMKilled' });

    streams[0].destroy();
    await until(async () => (await clock.advance(50), hints.length === 3));
    expect(hints).toEqual([undefined, POD.uid, undefined]);
  });

  it.each([
    [{ Status: 'paused' }, 'running'],
    [{ Status: 'created', Running: false, StartedAt: NEVER }, 'created'],
    [{ Status: 'created', Running: false, StartedAt: NEVER, ExitCode: 127, Error: 'no such file' }, 'exited'],
    [{ ...EXITED, Status: 'removing' }, 'exited'],
    [{ Status: 'dead', Running: false }, 'unknown'],
  ])('reads %j as %s', async (change, expected) => {
    const { runtime, signal, state } = await fakeDaemon();
    Object.assign(state, change);
    expect((await runtime.list({ signal }))[0].instances[0].state).toBe(expected);
  });

  it('leaves out a container that goes between the listing and the inspection', async () => {
    const { runtime, signal, routes } = await fakeDaemon();
    delete routes['GET /containers/ID/json'];
    expect(await runtime.list({ signal })).toEqual([]);
  });
});

describe("the Engine's status codes", () => {
  it('takes 304 for a start that was made, and never starts an exited container again', async () => {
    const { runtime, signal, routes, state } = await fakeDaemon();
    Object.assign(state, { Status: 'created', Running: false, StartedAt: NEVER });
    routes['POST /containers/ID/start'] = (response) => response.writeHead(304).end();
    await runtime.startContainer(ID, signal);
    Object.assign(state, EXITED);
    await expect(runtime.startContainer(ID, signal)).rejects.toMatchObject({ code: 'conflict' });
  });

  it.each([409, 500])('takes a %i from a kill for success only if the container has exited', async (status) => {
    const { runtime, signal, routes, state } = await fakeDaemon();
    routes['POST /containers/ID/kill'] = refuse(status, 'cannot kill - sorry');
    routes['POST /containers/ID/wait'] = { StatusCode: 0 };
    await expect(runtime.stopContainer(ID, { graceMs: 1000, signal })).rejects.toThrow(/^cannot kill - sorry$/);
    Object.assign(state, EXITED);
    await runtime.stopContainer(ID, { graceMs: 1000, signal });
  });

  it('waits out a removal that is in progress', async () => {
    const { runtime, signal, routes, sent } = await fakeDaemon();
    routes['DELETE /containers/ID'] = refuse(409, 'removal of container is already in progress');
    routes['POST /containers/ID/wait'] = { StatusCode: 0 };
    await runtime.removeContainer(ID, signal);
    expect(sent('POST /containers/ID/wait')[0].query.get('condition')).toBe('removed');
  });
});

describe('an error inside the 200 of a wait', () => {
  it('fails a removal', async () => {
    const { runtime, signal, routes } = await fakeDaemon();
    routes['DELETE /containers/ID'] = refuse(409, 'removal of container is already in progress');
    routes['POST /containers/ID/wait'] = { StatusCode: 0, Error: { Message: 'device or resource busy' } };
    await expect(runtime.removeContainer(ID, signal)).rejects.toThrow('resource busy');
  });

  it('fails a stop only if the container has not exited', async () => {
    const { runtime, signal, routes } = await fakeDaemon();
    routes['POST /containers/ID/kill'] = {};
    routes['POST /containers/ID/wait'] = { StatusCode: -1, Error: { Message: 'context canceled' } };
    await expect(runtime.stopContainer(ID, { graceMs: 1000, signal })).rejects.toThrow('context canceled');
    routes['POST /containers/ID/wait'] = { StatusCode: 127, Error: { Message: 'no such file' } };
    await runtime.stopContainer(ID, { graceMs: 1000, signal });
  });
});

describe('a SIGKILL under a memory limit', () => {
  async function limited() {
    const daemon = await fakeDaemon();
    daemon.routes['GET /containers/ID/json'].HostConfig = { Memory: 2 ** 26 };
    const FinishedAt = new Date(daemon.clock.now()).toISOString();
    return { ...daemon, die: () => Object.assign(daemon.state, EXITED, { OOMKilled: false, FinishedAt }) };
  }

  it('is first shown with an OOM mark that came after the exit', async () => {
    const { runtime, signal, state, clock, sent, die } = await limited();
    die();
    const listing = runtime.list({ signal });
    await until(() => sent('GET /containers/ID/json').length);
    state.OOMKilled = true;
    await until(async () => (await clock.advance(10), sent('GET /containers/ID/json').length === 2));
    expect((await listing)[0].instances[0].exit.reason).toBe('OOMKilled');
  });

  it('is shown at once if the agent sent it', async () => {
    const { runtime, signal, routes, die } = await limited();
    routes['POST /containers/ID/kill'] = (response) => (die(), response.writeHead(204).end());
    routes['POST /containers/ID/wait'] = { StatusCode: 137 };
    await runtime.stopContainer(ID, { graceMs: 0, signal });
    expect((await runtime.list({ signal }))[0].instances[0].exit).toEqual({
      code: 137,
      finishedAt: expect.any(Number),
    });
  });
});

it("leaves Ctrl-P to an exec's shell", async () => {
  const { runtime, signal, sent } = await fakeDaemon();
  await expect(runtime.streams.exec(ID, ['sh'], { tty: true }, signal)).rejects.toThrow('no such thing');
  expect(JSON.parse(sent('POST /containers/ID/exec')[0].body).DetachKeys).toMatch(/^ctrl-\^,/);
});

describe('stopping', () => {
  it("sends the image's stop signal once, and SIGKILL when the shortest grace ends", async () => {
    const { runtime, signal, routes, sent, clock } = await fakeDaemon();
    const waiting = [];
    routes['GET /containers/ID/json'].Config.StopSignal = 'SIGQUIT';
    routes['POST /containers/ID/kill'] = {};
    routes['POST /containers/ID/wait'] = (response) => waiting.push(response);
    const signals = () => sent('POST /containers/ID/kill').map(({ query }) => query.get('signal'));
    const stops = Promise.all([30_000, 1500].map((graceMs) => runtime.stopContainer(ID, { graceMs, signal })));
    await until(() => waiting.length === 2);
    await clock.advance(1499);
    expect(signals()).toEqual(['SIGQUIT']);
    await clock.advance(1);
    await until(() => waiting.length === 3);
    for (const response of waiting) response.end('{}');
    await stops;
    expect(signals()).toEqual(['SIGQUIT', 'SIGKILL']);
  });

  it('rejects if the daemon goes away in the middle of the wait', async () => {
    const { runtime, signal, routes } = await fakeDaemon();
    routes['POST /containers/ID/kill'] = {};
    routes['POST /containers/ID/wait'] = (response) => response.write(' ', () => response.destroy());
    await expect(runtime.stopContainer(ID, { graceMs: 1000, signal })).rejects.toMatchObject({ code: 'unavailable' });
  });
});

describe('pulling', () => {
  const lines =
    (...messages) =>
    (response) =>
      response.end(messages.map((each) => JSON.stringify(each)).join('\r\n'));

  it('adds up the layers, and rejects on an error inside a 200', async () => {
    const { runtime, signal, routes, sent } = await fakeDaemon();
    routes['POST /images/create'] = lines(
      { id: 'a', status: 'Waiting', progressDetail: {} },
      { id: 'a', status: 'Downloading', progressDetail: { current: 10, total: 100 } },
      { id: 'b', status: 'Downloading', progressDetail: { current: 5, total: 50 } },
      { id: 'a', status: 'Extracting', progressDetail: { current: 1, total: 100 } },
      { errorDetail: { message: 'unexpected EOF' } },
    );
    const seen = [];
    const onProgress = ({ doneBytes, totalBytes }) => seen.push(`${doneBytes}/${totalBytes}`);
    await expect(runtime.images.pull('localhost:5000/app', { signal, onProgress })).rejects.toThrow('unexpected EOF');
    expect(seen).toEqual(['10/100', '15/150', '105/150']);
    expect(Object.fromEntries(sent('POST /images/create')[0].query)).toEqual({
      fromImage: 'localhost:5000/app',
      tag: 'latest',
    });
  });

  it('sends nothing for a name or an ID that would be a different URL', async () => {
    const { runtime, signal, requests } = await fakeDaemon();
    await expect(runtime.images.find('../containers/x', signal)).rejects.toMatchObject({ code: 'invalid-image' });
    await expect(runtime.startContainer('../images/x', signal)).rejects.toMatchObject({ code: 'not-found' });
    expect(requests).toEqual([]);
  });
});

it("keeps a pod's data out of the URL, which daemons and proxies log", async () => {
  const { runtime, signal, routes, sent } = await fakeDaemon();
  routes['POST /containers/create'] = refuse(409, 'name in use');
  const config = {
    pod: POD,
    attempt: 0,
    annotations: { note: 'hush' },
    namespaces: {},
    hostPorts: [],
    probePorts: [],
    security: {},
  };
  await expect(runtime.createSandbox(config, signal)).rejects.toMatchObject({ code: 'conflict' });
  const [{ query, body }] = sent('POST /containers/create');
  expect([[...query.keys()], body.includes('hush')]).toEqual([['name'], true]);
  await expect(runtime.createSandbox({ ...config, dns: { searches: ['a\nnameserver b'] } }, signal)).rejects.toThrow(
    'one word',
  );
});
