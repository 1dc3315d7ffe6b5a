import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { seconds } from '@podwright/testing';
import { describe, expect, it, vi } from 'vitest';
import { spdyHeaders, until } from '../../server.test-kit';
import { cat, dialling, direct, EXEC, EXIT_3 } from '../direct.test-kit';
import { connectSpdy } from './client.test-kit';

const ALL = ['error', 'stdin', 'stdout', 'stderr'];
const forever = () => vi.fn((_id, _command, _terminal, signal) => once(signal, 'abort').then(() => 0));

describe('exec and attach', () => {
  it('carries input to its end, both outputs and the exit code', async () => {
    const exec = vi.fn(cat);
    const client = await connectSpdy(await direct({ exec }), EXEC, 'v5.channel.k8s.io, v4.channel.k8s.io');
    const [error, stdin, stdout, stderr] = client.openAll(...ALL);
    const payload = randomBytes(3 << 20);
    stdin.write(payload, true);
    await client.closed;
    expect(client.protocol).toBe('v4.channel.k8s.io');
    expect(exec.mock.calls[0].slice(0, 2)).toEqual(['c1', ['cat', '-n']]);
    expect(stdout.bytes().equals(payload)).toBe(true);
    expect([stderr.text(), stdout.ended(), stderr.ended(), error.ended()]).toEqual(['done', true, true, true]);
    expect(JSON.parse(error.text())).toMatchObject(EXIT_3);
  });

  it.each([
    ['v4.channel.k8s.io', async () => 0, /^{"metadata":{},"status":"Success"}$/],
    [
      'v4.channel.k8s.io',
      () => Promise.reject(new Error('no such file')),
      /"InternalError".*in container: no such file/,
    ],
    ['v2.channel.k8s.io', async () => 0, /^$/],
    ['v2.channel.k8s.io', async () => 3, /^command terminated with non-zero exit code: 3$/],
  ])('tells the outcome as %s wants it', async (protocol, exec, outcome) => {
    const client = await connectSpdy(await direct({ exec }), EXEC, protocol);
    const [error] = client.openAll(...ALL);
    await client.closed;
    expect(error.text()).toMatch(outcome);
  });

  it('attaches a terminal, with its sizes and no standard error', async () => {
    const attach = async (_id, { tty, stdout, stderr, resizes }) => {
      for await (const { columns, rows } of resizes) stdout.write(`${tty} ${stderr} ${columns}x${rows};`);
    };
    const client = await connectSpdy(await direct({ attach }), '/attach/default/web/u1/app?output=1&error=1&tty=1');
    const [, stdout, resize] = client.openAll('error', 'stdout', 'resize');
    resize.write('{"Width":80,"Hei');
    resize.write('ght":24}\n');
    await until(stdout.text);
    resize.write('{"Width":100,"Height":50}\n', true);
    await client.closed;
    expect(stdout.text()).toBe('true undefined 80x24;true undefined 100x50;');
  });

  it('holds input that the command does not read, and lets it go when the command ends', async () => {
    let exit;
    const exited = new Promise<number>((resolve) => (exit = resolve));
    const exec = vi.fn((_id, _command, _terminal) => exited);
    const server = await direct({ exec });
    const client = await connectSpdy(server, EXEC);
    const [error, stdin] = client.openAll(...ALL);
    stdin.write(Buffer.alloc(8 << 20));
    await until(() => exec.mock.calls[0]?.[2].stdin.readableLength >= 64 << 10);
    await server.get('/healthz');
    expect(exec.mock.calls[0][2].stdin.readableLength).toBeLessThan(256 << 10);
    await server.clock.advance(seconds(5));
    await until(() => client.frames.some(({ kind }) => kind === 'ping'));
    exit(3);
    await client.closed;
    expect(JSON.parse(error.text())).toMatchObject(EXIT_3);
  });

  it('holds output that the caller does not read', async () => {
    let written = 0;
    const exec = async (_id, _command, { stdout }, signal) => {
      for (; written < 500; written++)
        if (!stdout.write(Buffer.alloc(1 << 20))) await once(stdout, 'drain', { signal });
      return 0;
    };
    const server = await direct({ exec });
    const client = await connectSpdy(server, EXEC);
    client.socket.pause();
    client.openAll(...ALL);
    await until(() => written > 0);
    await server.get('/healthz');
    expect(written).toBeLessThan(50);
  });

  it.each([
    ['leaves', ({ client }) => client.socket.destroy()],
    ['breaks the framing', ({ client }) => client.socket.write(Buffer.alloc(8, 0xff))],
    ['is silent for the idle time', ({ server }) => server.clock.advance(seconds(68))],
    ['outlasts the agent', ({ server }) => server.server.stop()],
  ])('aborts the command of a caller who %s', async (_, act) => {
    const exec = forever();
    const server = await direct({ exec }, { streamIdleMs: seconds(60) });
    const client = await connectSpdy(server, EXEC);
    client.openAll(...ALL);
    await until(() => exec.mock.calls.length);
    await act({ client, server });
    await until(() => exec.mock.calls[0][3].aborted);
    await client.closed;
    expect(server.clock.pendingTimers()).toBe(0);
  });

  it('answers pings, refuses a stream that it has no use for, and gives up on missing ones', async () => {
    const exec = forever();
    const server = await direct({ exec });
    const client = await connectSpdy(server, EXEC);
    const [, twin, odd] = client.openAll('error', 'error', 'video');
    client.write({ kind: 'ping', id: 7 });
    await until(() => twin.wasReset() && odd.wasReset() && client.frames.some(({ id }) => id === 7));
    await server.clock.advance(seconds(30));
    await client.closed;
    expect(exec).not.toHaveBeenCalled();
  });

  it('names its protocols to a caller who shares none', async () => {
    const { get } = await direct({});
    const { status, headers } = await get(EXEC, { headers: spdyHeaders('v9.channel.k8s.io') });
    expect([status, headers['x-accepted-stream-protocol-versions']]).toEqual([
      403,
      expect.stringContaining('v4.channel.k8s.io'),
    ]);
  });
});

describe('port-forward', () => {
  async function forwarding(serve) {
    const server = await direct({ dial: await dialling(serve) });
    const client = await connectSpdy(server, '/portForward/default/web', 'portforward.k8s.io');
    const connect = (requestID: string, port = '80') => {
      const [error, data] = ['error', 'data'].map((streamType) => client.open({ streamType, requestID, port }));
      error.write('', true);
      return { error, data };
    };
    return { server, client, connect };
  }

  it('keeps connections apart, and lets each side end by itself', async () => {
    const { connect } = await forwarding((socket) =>
      socket.on('end', () => socket.end('!')).pipe(socket, { end: false }),
    );
    const connections = ['a', 'b'].map((id) => connect(id));
    connections[1].data.write('two', true);
    connections[0].data.write('one', true);
    await until(() => connections.every(({ error, data }) => error.ended() && data.ended()));
    expect(connections.map(({ error, data }) => error.text() + data.text())).toEqual(['one!', 'two!']);
  });

  it.each([
    ['81', 'error forwarding port 81 to the pod: connection refused'],
    ['70000', '"70000" is not a port from 1 to 65535'],
  ])('says why port %s cannot be reached, and serves the next connection', async (port, message) => {
    const { connect } = await forwarding((socket) => socket.end('hello'));
    const failed = connect('1', port);
    failed.data.write(Buffer.alloc(1 << 20));
    const next = connect('2');
    await until(() => failed.error.ended() && next.error.ended());
    expect([failed.error.text(), next.data.text()]).toEqual([message, 'hello']);
  });

  it("passes on a reset by either side, and reports no error for the pod's", async () => {
    const sockets = [];
    const { connect } = await forwarding((socket) => sockets.push(socket.resume()));
    const first = connect('1');
    await until(() => sockets[0]);
    first.data.reset();
    await once(sockets[0], 'end');
    const second = connect('2');
    await until(() => sockets[1]);
    sockets[1].resetAndDestroy();
    await until(() => second.error.ended() && second.data.ended());
    expect(second.error.text()).toBe('');
  });
});
