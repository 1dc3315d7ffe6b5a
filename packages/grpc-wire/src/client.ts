import type * as grpc from '@grpc/grpc-js';
import { onAbort, type PodwrightError } from '@podwright/contracts';
import { createCodec } from './codec';
import { isServiceError, toCodedError } from './errors';
import type { CallTypes, Draft, Schema } from './schema';

type NamesOf<Calls extends CallTypes, Stream extends boolean> = {
  [Name in keyof Calls]: Calls[Name]['stream'] extends Stream ? Name : never;
}[keyof Calls] &
  string;

/** Calls have no deadline but their signal's, and reject with its reason or a coded error. */
export interface Client<Calls extends CallTypes> {
  call<Name extends NamesOf<Calls, false>>(
    name: Name,
    request: Draft<Calls[Name]['request']>,
    signal: AbortSignal,
    metadata?: Record<string, string>,
  ): Promise<Calls[Name]['response']>;
  /** Resolves when the server ends the stream. */
  stream<Name extends NamesOf<Calls, true>>(
    name: Name,
    request: Draft<Calls[Name]['request']>,
    options: { onMessage: (message: Calls[Name]['response']) => void; signal: AbortSignal },
  ): Promise<void>;
  /** A later call connects again. */
  close(): void;
}

export interface ClientOptions {
  /** The socket's absolute path. */
  socket: string;
  /** What errors call the server, such as `CSI driver`. */
  peer: string;
  /** Corrects an error, for a server whose words say more than its status. */
  mapError?: (error: PodwrightError) => Error;
}

const CHANNEL_OPTIONS: grpc.ChannelOptions = {
  // Each of these costs memory or time on every call, and has no use on a local socket.
  'grpc.enable_channelz': 0,
  'grpc.enable_retries': 0,
  'grpc.enable_http_proxy': 0,
  'grpc.service_config_disable_resolution': 1,
  // The default back-off grows to two minutes, for all of which a restarted daemon would seem down.
  'grpc.initial_reconnect_backoff_ms': 50,
  'grpc.max_reconnect_backoff_ms': 250,
  'grpc.use_local_subchannel_pool': 1,
  'grpc.default_authority': 'localhost',
  // The reply to CRI's exec may hold 16 MiB of each stream.
  'grpc.max_receive_message_length': 40 * 1024 * 1024,
};

const asIs = (bytes: Buffer): Buffer => bytes;

/** It loads gRPC and connects at the first call, and reconnects by itself. */
export function createClient<Calls extends CallTypes>(schema: Schema<Calls>, options: ClientOptions): Client<Calls> {
  const { socket, mapError = (error) => error } = options;
  const codec = createCodec(schema);
  let library: Promise<typeof import('./grpc')> | undefined;
  let client: grpc.Client | undefined;

  const load = (): Promise<typeof import('./grpc')> => (library ??= import('./grpc'));

  async function connect(signal: AbortSignal): Promise<grpc.Client> {
    const { Client, credentials } = await load();
    signal.throwIfAborted();
    return (client ??= new Client(`unix:${socket}`, credentials.createInsecure(), CHANNEL_OPTIONS));
  }

  const failure = (error: grpc.ServiceError, signal: AbortSignal): Error =>
    signal.aborted ? (signal.reason as Error) : mapError(toCodedError(error, options));

  return {
    async call(name, request, signal, metadata = {}) {
      const [service, requestType, responseType] = schema.calls[name]!;
      const bytes = codec.encode(requestType, request);
      const headers = new (await load()).Metadata();
      for (const [key, value] of Object.entries(metadata)) headers.set(key, value);
      const channel = await connect(signal);
      const reply = await new Promise<Buffer>((resolve, reject) => {
        const call = channel.makeUnaryRequest(`/${service}/${name}`, asIs, asIs, bytes, headers, (error, response) => {
          unlisten();
          if (error) reject(failure(error, signal));
          else resolve(response!);
        });
        const unlisten = onAbort(signal, () => call.cancel());
      });
      return codec.decode(responseType, reply) as object;
    },
    async stream(name, request, { onMessage, signal }) {
      const [service, requestType, responseType] = schema.calls[name]!;
      const bytes = codec.encode(requestType, request);
      const call = (await connect(signal)).makeServerStreamRequest(`/${service}/${name}`, asIs, asIs, bytes);
      // A cancelled stream reports it as an error, which may come after the loop has ended.
      call.on('error', () => {});
      const unlisten = onAbort(signal, () => call.cancel());
      try {
        for await (const reply of call) onMessage(codec.decode(responseType, reply as Buffer) as object);
      } catch (error) {
        call.cancel();
        throw isServiceError(error) ? failure(error, signal) : error;
      } finally {
        unlisten();
      }
    },
    close() {
      client?.close();
      client = undefined;
    },
  };
}
