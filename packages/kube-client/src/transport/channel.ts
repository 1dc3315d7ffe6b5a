import { Agent, request, type IncomingHttpHeaders, type OutgoingHttpHeaders } from 'node:http';
import { connect, constants, type Settings } from 'node:http2';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { onAbort, type Clock } from '@podwright/contracts';

export interface Outgoing {
  method: string;
  path: string;
  headers: OutgoingHttpHeaders;
  body?: string;
  signal: AbortSignal;
}

export interface Incoming {
  status: number;
  headers: IncomingHttpHeaders;
  body: Readable;
}

/** One HTTP/2 connection, or a set of HTTP/1.1 ones. */
export interface Channel {
  state(): 'free' | 'full' | 'closed';
  send(outgoing: Outgoing): Promise<Incoming>;
  /** A request got no answer. Closes the channel unless it can be shown to be alive. */
  verify(): void;
  /** Closes once its requests have ended. */
  retire(): void;
  destroy(): void;
}

const PING_TIMEOUT_MS = 5000;
const WINDOW_BYTES = 4 * 2 ** 20;
/** What the API server allows unless it says otherwise. */
const USUAL_STREAMS = 100;

export function createHttp2Channel(server: URL, socket: Socket, clock: Clock): Channel {
  const session = connect(server.origin, {
    createConnection: () => socket,
    settings: { enablePush: false, initialWindowSize: WINDOW_BYTES },
  });
  let limit = USUAL_STREAMS;
  let streams = 0;
  let pinging = false;
  session.on('connect', () => session.destroyed || session.setLocalWindowSize(WINDOW_BYTES));
  session.on('remoteSettings', ({ maxConcurrentStreams }: Settings) => (limit = maxConcurrentStreams ?? limit));
  // Each open stream fails with the same error.
  session.on('error', () => {});
  const destroy = (): void => {
    session.destroy();
    // The session only ends its socket, which a dead peer never confirms.
    socket.destroy();
  };

  return {
    state: () => (session.closed || session.destroyed ? 'closed' : streams < limit ? 'free' : 'full'),
    send: ({ method, path, headers, body, signal }) =>
      new Promise((resolve, reject) => {
        const stream = session.request({ ...headers, ':method': method, ':path': path }, { endStream: !body });
        streams++;
        const unlisten = onAbort(signal, () => stream.close(constants.NGHTTP2_CANCEL));
        stream.on('response', (head) => resolve({ status: Number(head[':status']), headers: head, body: stream }));
        stream.on('error', reject).on('close', () => {
          streams--;
          unlisten();
          reject(new Error('the connection was closed'));
        });
        if (body) stream.end(body);
      }),
    verify() {
      if (pinging || session.destroyed) return;
      pinging = true;
      const cancel = clock.after(PING_TIMEOUT_MS, destroy);
      session.ping((error) => {
        pinging = false;
        cancel();
        if (error) destroy();
      });
    },
    retire: () => session.close(),
    destroy,
  };
}

/** For a plain-text server, or a balancer that speaks no HTTP/2. */
export function createHttp1Channel(server: URL, first: Socket, redial: () => Promise<Socket>): Channel {
  const unused = [first];
  let closed = false;
  const agent = Object.assign(new Agent({ keepAlive: true, maxFreeSockets: 16 }), {
    createConnection(_: unknown, done: (error: unknown, socket?: Socket) => void): Socket | undefined {
      const socket = unused.pop();
      if (socket && !socket.destroyed) return socket;
      redial().then((made) => done(null, made), done);
      return undefined;
    },
  });
  const retire = (): void => {
    closed = true;
    agent.maxFreeSockets = 0;
    for (const socket of [...unused, ...Object.values(agent.freeSockets).flat()]) socket?.destroy();
  };
  const destroy = (): void => {
    retire();
    agent.destroy();
  };

  return {
    state: () => (closed ? 'closed' : 'free'),
    send: ({ method, path, headers, body = '', signal }) =>
      new Promise((resolve, reject) => {
        const framing = { host: server.host, ...(body && { 'content-length': Buffer.byteLength(body) }) };
        request({ agent, method, path, signal, headers: { ...headers, ...framing } })
          .on('response', (reply) => resolve({ status: reply.statusCode ?? 0, headers: reply.headers, body: reply }))
          .on('error', reject)
          .end(body);
      }),
    // HTTP/1.1 has no ping, and a watch on a dead connection looks like a quiet one.
    verify: destroy,
    retire,
    destroy,
  };
}
