import { once } from 'node:events';
import { lstat, unlink } from 'node:fs/promises';
import { promisify } from 'node:util';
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

/** Serves on a Unix socket, in place of one that is there already. Its folder must exist, and decides who may call. */
export async function serve<Calls extends CallTypes>(
  schema: Schema<Calls>,
  { socket, handlers }: { socket: string; handlers: Handlers<NoInfer<Calls>> },
): Promise<Server> {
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
  try {
    if ((await lstat(socket).catch(() => undefined))?.isSocket()) await unlink(socket);
    await promisify(server.bindAsync.bind(server))(`unix:${socket}`, ServerCredentials.createInsecure());
  } catch (cause) {
    server.forceShutdown();
    throw new PodwrightError('operation-failed', `Cannot listen on ${socket}: ${messageOf(cause)}`, { cause });
  }
  return { close: () => server.forceShutdown() };
}
