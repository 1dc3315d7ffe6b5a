import { addAbortSignal, type Duplex, type Readable } from 'node:stream';
import { hasCode, onAbort, PodwrightError, withDeadline, type Clock } from '@podwright/contracts';
import type Docker from 'dockerode';
import type { DockerOptions } from '../options';
import { toCodedError } from './errors';
import { handshake, type Handshake } from './handshake';

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  path: string;
  query?: Record<string, unknown>;
  /** A Buffer is sent as it is, and anything else as JSON. */
  body?: object;
  headers?: Record<string, string>;
}

/**
 * The daemon, behind coded errors and signals. It connects on first use, and again after the daemon has been away,
 * since that may have been an upgrade.
 *
 * `open` and `hijack` are for where dockerode's own methods do harm: they copy a request's body, Secrets and all, into
 * its URL, send `attach`'s options to the container's input, hold a whole log in memory, and never settle if the
 * daemon goes away in the middle of an answer.
 */
export interface Engine {
  readonly clock: Clock;
  call<T>(
    signal: AbortSignal,
    work: (docker: Docker, abortSignal: AbortSignal, daemon: Handshake) => Promise<T>,
  ): Promise<T>;
  /** That of the current connection. */
  handshake(signal: AbortSignal): Promise<Handshake>;
  /** The body of the answer, as it comes. Reading it rejects with a coded error, or the signal's reason. */
  open(request: Request, signal: AbortSignal): Promise<AsyncIterable<Buffer>>;
  /** The connection itself, for a process's input and output. It is destroyed when the signal aborts. */
  hijack(request: Request, signal: AbortSignal): Promise<{ socket: Duplex; output: AsyncIterable<Buffer> }>;
  close(): void;
}

type Connection = Handshake & { docker: Docker };

export function createEngine(options: DockerOptions, clock: Clock): Engine {
  let connection: Promise<Connection> | undefined;
  let lifetime = new AbortController();

  function connected(): Promise<Connection> {
    // Callers share this attempt, so it ends by a deadline of its own and not by the signal of one of them.
    const deadline = { clock, ms: 30_000, signal: lifetime.signal, what: "Docker's answer" };
    connection ??= withDeadline(deadline, (signal) => connect(options, signal)).catch((error: unknown) => {
      connection = undefined;
      throw error;
    });
    return connection;
  }

  const call: Engine['call'] = async (signal, work) => {
    signal.throwIfAborted();
    const inner = new AbortController();
    const run = async (): ReturnType<typeof work> => {
      const attempt = connected();
      const daemon = await attempt;
      return work(daemon.docker, inner.signal, daemon).catch((cause: unknown) => {
        const error = toCodedError(cause, daemon.url);
        const isLost = hasCode(error, 'unavailable') || /^client version .* is too/.test(error.message);
        if (isLost && !inner.signal.aborted && connection === attempt) connection = undefined;
        throw error;
      });
    };
    return new Promise((resolve, reject) => {
      const unlisten = onAbort(signal, () => {
        reject(signal.reason as Error);
        inner.abort();
      });
      void run().then(resolve, reject).finally(unlisten);
    });
  };

  async function dial(request: Request, hijack: boolean, signal: AbortSignal): ReturnType<Engine['hijack']> {
    return call(signal, async (docker, abortSignal, { url }) => {
      const socket = addAbortSignal(signal, await send(docker, request, hijack, abortSignal));
      // Whoever reads it is told. Until then, an error must not be an unhandled one.
      socket.on('error', () => {});
      return { socket, output: read(socket, url, signal) };
    });
  }

  return {
    clock,
    call,
    handshake: (signal) => call(signal, async (_docker, _signal, daemon) => daemon),
    open: async (request, signal) => (await dial(request, false, signal)).output,
    hijack: (request, signal) => dial(request, true, signal),
    close() {
      lifetime.abort(new PodwrightError('unavailable', 'The connection to Docker was closed'));
      lifetime = new AbortController();
      connection?.then(({ agent }) => agent.destroy()).catch(() => {});
      connection = undefined;
    },
  };
}

async function connect(options: DockerOptions, signal: AbortSignal): Promise<Connection> {
  const [daemon, { default: Dockerode }] = await Promise.all([handshake(options, signal), import('dockerode')]);
  // dockerode would read this variable by rules of its own, and throw where the `docker` command does not.
  const host = process.env.DOCKER_HOST;
  delete process.env.DOCKER_HOST;
  const settings = { socketPath: daemon.url, agent: daemon.agent, version: daemon.apiVersion };
  const docker = new Dockerode(settings);
  if (host !== undefined) process.env.DOCKER_HOST = host;
  return { ...daemon, docker };
}

function send(docker: Docker, request: Request, hijack: boolean, abortSignal: AbortSignal): Promise<Duplex> {
  const { method, path, query = {}, body, headers } = request;
  const isJson = body !== undefined && !Buffer.isBuffer(body);
  const options = {
    method,
    path: `${path}?`,
    options: { _query: query },
    headers: { ...(isJson && { 'Content-Type': 'application/json' }), ...headers },
    file: method === 'GET' ? undefined : isJson ? Buffer.from(JSON.stringify(body)) : (body ?? Buffer.alloc(0)),
    statusCodes: { 200: true, 201: true },
    isStream: true,
    hijack,
    abortSignal,
  };
  return new Promise((resolve, reject) => {
    docker.modem.dial(options, (error, stream) => (error ? reject(error) : resolve(stream as Duplex)));
  });
}

async function* read(stream: Readable, url: string, signal: AbortSignal): AsyncGenerator<Buffer> {
  try {
    yield* stream;
  } catch (error) {
    signal.throwIfAborted();
    throw toCodedError(error, url);
  }
}
