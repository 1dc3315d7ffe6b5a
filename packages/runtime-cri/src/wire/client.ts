import { setMaxListeners } from 'node:events';
import { Client, credentials, type ChannelOptions, type ServiceError } from '@grpc/grpc-js';
import { onAbort } from '@podwright/contracts';
import type { Calls } from '../generated/messages';
import { CALLS } from '../generated/schema';
import { decode, encode, type Draft } from './codec';
import { translateError } from './errors';

type Request<Name extends keyof Calls> = Draft<Calls[Name]['request']>;
type Response<Name extends keyof Calls> = Calls[Name]['response'];

/** Calls have no deadline but their signal's, and reject with its reason or a coded error. */
export interface CriClient {
  call<Name extends keyof Calls>(name: Name, request: Request<Name>, signal: AbortSignal): Promise<Response<Name>>;
  /** Resolves when the server ends the stream. */
  stream<Name extends keyof Calls>(
    name: Name,
    request: Request<Name>,
    options: { onMessage: (message: Response<Name>) => void; signal: AbortSignal },
  ): Promise<void>;
  /** A later call connects again. */
  close(): void;
}

const CHANNEL_OPTIONS: ChannelOptions = {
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
  // An exec's reply may hold 16 MiB of each stream.
  'grpc.max_receive_message_length': 40 * 1024 * 1024,
};

const asIs = (bytes: Buffer): Buffer => bytes;
const pathOf = (name: keyof Calls): string => `/${CALLS[name][0]}/${name}`;

export function createClient(socket: string): CriClient {
  let client: Client | undefined;
  const connected = (): Client =>
    (client ??= new Client(`unix:${socket}`, credentials.createInsecure(), CHANNEL_OPTIONS));
  const failure = (error: ServiceError, signal: AbortSignal): Error =>
    signal.aborted ? (signal.reason as Error) : translateError(error, socket);

  return {
    async call(name, request, signal) {
      signal.throwIfAborted();
      const [, requestType, responseType] = CALLS[name];
      const bytes = encode(requestType, request);
      // A list makes a call for each container under one signal, and Node would warn of a leak at the eleventh.
      setMaxListeners(Infinity, signal);
      const reply = await new Promise<Buffer>((resolve, reject) => {
        const call = connected().makeUnaryRequest(pathOf(name), asIs, asIs, bytes, (error, response) => {
          unlisten();
          if (error) reject(failure(error, signal));
          else resolve(response!);
        });
        const unlisten = onAbort(signal, () => call.cancel());
      });
      return decode(responseType, reply) as Response<typeof name>;
    },
    async stream(name, request, { onMessage, signal }) {
      signal.throwIfAborted();
      const [, requestType, responseType] = CALLS[name];
      const call = connected().makeServerStreamRequest(pathOf(name), asIs, asIs, encode(requestType, request));
      // A cancelled stream reports it as an error, which may come after the loop has let go.
      call.on('error', () => {});
      const unlisten = onAbort(signal, () => call.cancel());
      try {
        for await (const bytes of call) onMessage(decode(responseType, bytes as Buffer) as Response<typeof name>);
      } catch (error) {
        call.cancel();
        throw error instanceof Error && 'details' in error ? failure(error as ServiceError, signal) : error;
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
