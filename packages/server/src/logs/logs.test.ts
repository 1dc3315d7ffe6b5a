import { once } from 'node:events';
import { hasCode, PodwrightError } from '@podwright/contracts';
import fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { startServer, until, webPod } from '../server.test-kit';
import { parseLogQuery } from './serve-logs';

const PATH = '/containerLogs/default/web/app';
const entry = (text, stream = 'stdout', timestamp = '2030-01-01T00:00:00.5Z') => ({
  timestamp,
  stream,
  data: Buffer.from(text),
});
const logging = (...entries) =>
  vi.fn(async function* (_id, _options) {
    yield* entries;
  });
const exited = (id) => ({ terminated: { exitCode: 1, containerID: `test://${id}` } });
const waiting = (reason) => ({ state: { waiting: { reason } }, containerID: undefined });

it("passes kubectl's options on to the runtime", async () => {
  const logs = logging(entry('one\n'), entry('two\n', 'stderr'));
  const { get, clock } = await startServer({ runtime: { logs } });
  expect((await get(`${PATH}?tailLines=0&follow=true&sinceSeconds=60`)).body).toBe('one\ntwo\n');
  await get(`${PATH}?follow=false&sinceTime=2030-01-01T01:00:00%2B01:00`);
  expect(logs.mock.calls).toMatchObject([
    ['c1', { tail: 0, follow: true, since: clock.now() - 60_000 }],
    ['c1', { tail: undefined, follow: false, since: Date.UTC(2030, 0, 1) }],
  ]);
});

it('stamps each line once, to the nanosecond', async () => {
  const logs = logging(entry('lo'), entry('ng\n'), entry('next\n', 'stdout', '2030-01-01T00:00:01+02:00'));
  const { get } = await startServer({ runtime: { logs } });
  expect((await get(`${PATH}?timestamps=true`)).body).toBe(
    '2030-01-01T00:00:00.500000000Z long\n2030-01-01T00:00:01.000000000+02:00 next\n',
  );
});

it('stops at limitBytes, even while following', async () => {
  const logs = async function* () {
    for (;;) yield entry('four\n');
  };
  const { get } = await startServer({ runtime: { logs } });
  expect((await get(`${PATH}?limitBytes=7&follow=true`)).body).toBe('four\nfo');
});

it.each([
  ['a running container', { lastState: exited('c0') }, '', 'c1'],
  ['its previous instance', { lastState: exited('c0') }, '?previous=true', 'c0'],
  ['one that has ended', { state: exited('c1'), lastState: exited('c0') }, '', 'c1'],
  ['one that backs off', { ...waiting('CrashLoopBackOff'), lastState: exited('c1') }, '', 'c1'],
])('picks the instance for %s', async (_, status, query, id) => {
  const logs = logging();
  const { get } = await startServer({ runtime: { logs }, pods: [webPod(status)] });
  expect((await get(PATH + query)).status).toBe(200);
  expect(logs.mock.calls[0][0]).toBe(id);
});

it.each([
  ['/containerLogs/other/web/app', {}, 404, 'pod "web" does not exist in namespace "other"'],
  ['/containerLogs/default/web/db', {}, 404, 'container "db" not found in pod "web"'],
  [`${PATH}?previous=true`, {}, 400, 'previous terminated container "app" in pod "web" not found'],
  [PATH, waiting('PodInitializing'), 400, 'container "app" in pod "web" is waiting to start: PodInitializing'],
  [PATH, waiting('ErrImagePull'), 400, `container "app" in pod "web" is waiting to start: image can't be pulled`],
  [`${PATH}?tailLines=-1`, {}, 400, 'tailLines must be a whole number, 0 or more'],
  [`${PATH}?limitBytes=0`, {}, 400, 'limitBytes must be a whole number, 1 or more'],
  [`${PATH}?sinceTime=today`, {}, 400, 'sinceTime must be an RFC 3339 time, such as 2030-01-01T00:00:00Z'],
])('refuses %s %j', async (path, app, status, body) => {
  const { get } = await startServer({ runtime: { logs: logging() }, pods: [webPod(app)] });
  expect(await get(path)).toMatchObject({ status, body });
});

it('gives an early error its status, and breaks the connection on a late one', async () => {
  const logs = async function* (_id, { tail }) {
    if (tail) yield entry('one\n');
    throw new PodwrightError('not-found', 'the log is gone');
  };
  const { get } = await startServer({ runtime: { logs } });
  expect(await get(PATH)).toMatchObject({ status: 404, body: 'the log is gone' });
  await expect(get(`${PATH}?tailLines=1`)).rejects.toMatchObject({ code: 'ECONNRESET' });
});

it('reads no faster than the caller, and stops when the caller leaves', async () => {
  let read = 0;
  let stopped = false;
  const line = entry('x'.repeat(1 << 20));
  const logs = async function* () {
    try {
      for (; read < 500; read++) yield line;
    } finally {
      stopped = true;
    }
  };
  const { send, get } = await startServer({ runtime: { logs } });
  const [response] = await once(send(`${PATH}?follow=true`), 'response');
  await get('/healthz');
  response.destroy();
  await until(() => stopped);
  expect(read).toBeLessThan(50);
});

it('reads any query as options or as a coded error', () => {
  const name = fc.constantFrom('follow', 'tailLines', 'limitBytes', 'sinceSeconds', 'sinceTime', 'stream');
  const value = fc.oneof(
    fc.string(),
    fc.bigInt().map(String),
    fc.date({ noInvalidDate: true }).map((date) => date.toISOString()),
  );
  const property = fc.property(fc.array(fc.tuple(name, value), { maxLength: 3 }), (pairs) => {
    try {
      const { tail = 0, limitBytes = 0, since = 0 } = parseLogQuery(new URLSearchParams(pairs), 1e12);
      return [tail, limitBytes, since].every(Number.isInteger);
    } catch (error) {
      return hasCode(error, 'invalid-argument');
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
