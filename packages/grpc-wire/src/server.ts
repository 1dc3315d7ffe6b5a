import { once } from 'node:events';
import { lstat, unlink } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import type * as grpc from '@grpc/grpc-js';
import { messageOf, PodwrightError, type MaybeAsync } from '@podwright/contracts';
import { createCodec } from './codec';
import { toServiceError } from './errors';
import type { CallTypes, Draft, Schema } from './schema';

/**
 * The signal aborts when the caller leaves or the server closes. A coded error that a handler throws becomes the
 * matching status, and a call with no handler is answered `UNIMPLEMENTED`.
 */
export type Handlers<Calls extends CallTypes> = {
  [Name in keyof Calls]?: (
    request: Calls[Name]['request'],
    signal: AbortSignal,
  ) => Calls[Name]['stream'] extends true
    ? AsyncIterable<Draft<Calls[Name]['response']>>
    : MaybeAsync<Draft<Calls[Name]['response']>>;
};

export interface Server {
  /** Cuts off the calls in flight, and removes the socket. */
  close(): void;
}

type Handler = (request: unknown, signal: AbortSignal) => unknown;

/** Linux's bound, beyond which Node binds a shortened path and says nothing. */
const LONGEST_PATH_BYTES = 107;

function signalOf(call: NodeJS.EventEmitter): AbortSignal {
  const left = new AbortController();
  call.once('cancelled', () => left.abort());
  return left.signal;
}

function unary(handler: Handler): grpc.handleUnaryCall<unknown, unknown> {
  return (call, reply) => {
    new Promise((resolve) => resolve(handler(call.request, signalOf(call)))).then(
      (response) => reply(null, response),
      (error) => reply(toServiceError(error)),
    );
  };
}

function streaming(handler: Handler): grpc.handleServerStreamingCall<unknown, unknown> {
  async function send(call: grpc.ServerWritableStream<unknown, unknown>): Promise<void> {
    const signal = signalOf(call);
    for await (const response of handler(call.request, signal) as AsyncIterable<unknown>) {
      if (!call.write(response)) await once(call, 'drain', { signal });
    }
    call.end();
  }
  return (call) => void send(call).catch((error) => call.emit('error', toServiceError(error)));
}

async function loadServer<Calls extends CallTypes>(
  schema: Schema<Calls>,
  handlers: Handlers<Calls>,
): Promise<grpc.ConnectionInjector> {
  const { Server, ServerCredentials } = await import('./grpc');
  const codec = createCodec(schema);
  const server = new Server({ 'grpc.enable_channelz': 0 });
  for (const [name, [service, requestType, responseType, stream]] of Object.entries(schema.calls)) {
    const handler = handlers[name] as Handler | undefined;
    if (!handler) continue;
    server.register(
      `/${service}/${name}`,
      stream ? streaming(handler) : unary(handler),
      (response) => codec.encode(responseType, response as object),
      (bytes) => codec.decode(requestType, bytes),
      stream ? 'serverStream' : 'unary',
    );
  }
  return server.createConnectionInjector(ServerCredentials.createInsecure());
}

/**
 * Serves on a Unix socket, in place of one that is there already. Its folder must exist, and decides who may call.
 * gRPC is loaded when the first caller connects.
 */
export async function serve<Calls extends CallTypes>(
  schema: Schema<Calls>,
  { socket, handlers }: { socket: string; handlers: Handlers<NoInfer<Calls>> },
): Promise<Server> {
  const connections = new Set<Socket>();
  let server: Promise<grpc.ConnectionInjector> | undefined;
  const listener = createServer((connection) => {
    connections.add(connection);
    connection.on('close', () => connections.delete(connection)).on('error', () => {});
    (server ??= loadServer(schema, handlers))
      .then((loaded) => connection.destroyed || loaded.injectConnection(connection))
      .catch(() => connection.destroy());
  });
  try {
    if (Buffer.byteLength(socket) > LONGEST_PATH_BYTES) throw new Error(`the path is over ${LONGEST_PATH_BYTES} bytes`);
    if ((await lstat(socket).catch(() => undefined))?.isSocket()) await unlink(socket);
    await once(listener.listen(socket), 'listening');
  } catch (cause) {
    throw new PodwrightError('operation-failed', `Cannot listen on ${socket}: ${messageOf(cause)}`, { cause });
  }
  // A connection that could not be accepted is the caller's to try again.
  listener.on('error', () => {});
  return {
    close() {
      listener.close();
      for (const connection of connections) connection.destroy();
    },
  };
}
