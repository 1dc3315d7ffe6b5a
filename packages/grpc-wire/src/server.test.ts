import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PodwrightError } from '@podwright/contracts';
import { expect, it, onTestFinished, vi } from 'vitest';
import { schema } from './fixtures/src/generated/shop';
import { createClient, serve, statusOf } from './index';

const { signal } = new AbortController();

function setUp() {
  const folder = mkdtempSync(join(tmpdir(), 'podwright-grpc-'));
  const socket = join(folder, 'shop.sock');
  const client = createClient(schema, { socket, peer: 'shop' });
  onTestFinished(() => {
    client.close();
    rmSync(folder, { recursive: true });
  });
  async function listen(handlers) {
    const server = await serve(schema, { socket, handlers });
    onTestFinished(() => server.close());
    return server;
  }
  return { socket, client, listen };
}

it('answers a call, and streams until the handler ends', async () => {
  const { client, listen } = setUp();
  await listen({
    Buy: ({ id }) => ({ id, paid: true }),
    async *Watch({ count }) {
      for (let index = 0; index < count; index++) yield { name: String(index) };
    },
  });
  expect(await client.call('Buy', { id: 'a' }, signal)).toMatchObject({ id: 'a', paid: true });
  const names = [];
  await client.stream('Watch', { count: 100 }, { onMessage: ({ name }) => names.push(name), signal });
  expect(names).toEqual(Array.from({ length: 100 }, (_, index) => String(index)));
});

it.each([
  [new PodwrightError('not-found', 'No such order'), 'not-found', 'NOT_FOUND'],
  [new Error('No such order'), 'operation-failed', 'UNKNOWN'],
])('passes on %s with its status', async (thrown, code, status) => {
  const { client, listen } = setUp();
  const fail = () => {
    throw thrown;
  };
  await listen({ Buy: fail, Watch: fail });
  for (const start of [() => client.call('Buy', {}, signal), () => client.stream('Watch', {}, { signal })]) {
    const error = await start().catch((each) => each);
    expect([error.code, error.message, statusOf(error)]).toEqual([code, 'No such order', status]);
  }
});

it('rejects a call that has no handler as unsupported', async () => {
  const { client, listen } = setUp();
  await listen({});
  await expect(client.call('Buy', {}, signal)).rejects.toMatchObject({ code: 'unsupported' });
});

it("rejects with the signal's reason, and aborts the handler's signal", async () => {
  const { client, listen } = setUp();
  const ended = vi.fn();
  await listen({
    async *Watch(_, left) {
      yield {};
      await once(left, 'abort').then(ended);
    },
  });
  const caller = new AbortController();
  const reason = new Error('Enough');
  const options = { onMessage: () => caller.abort(reason), signal: caller.signal };
  await expect(client.stream('Watch', {}, options)).rejects.toBe(reason);
  await vi.waitUntil(() => ended.mock.calls.length, { timeout: 15_000 });
});

it('is unavailable while nothing listens, and reconnects', async () => {
  const { client, listen, socket } = setUp();
  await expect(client.call('Buy', {}, signal)).rejects.toMatchObject({
    code: 'unavailable',
    message: `No shop answers at ${socket} (ENOENT). Check that it is running.`,
  });
  const server = await listen({ Buy: () => ({}) });
  await vi.waitFor(() => client.call('Buy', {}, signal), { timeout: 15_000 });
  server.close();
  expect(existsSync(socket)).toBe(false);
});

it('replaces a socket, but no other file', async () => {
  const { client, listen, socket } = setUp();
  writeFileSync(socket, 'data');
  await expect(listen({})).rejects.toThrow(`Cannot listen on ${socket}`);
  expect(readFileSync(socket, 'utf8')).toBe('data');
  rmSync(socket);
  await listen({ Buy: () => ({ id: 'old' }) });
  await listen({ Buy: () => ({ id: 'new' }) });
  expect((await client.call('Buy', {}, signal)).id).toBe('new');
});
