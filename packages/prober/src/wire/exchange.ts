import { isIP, Socket } from 'node:net';
import type { Attempt } from '../scheduling/attempt';
import { connectOptions, dialError, type Destination } from './dial';
import { toProbeError, type ProbeError } from './probe-error';

/** The client's side of a protocol, with no I/O. Bytes are strings with one in each character. */
export interface Protocol<T> {
  /** Sent once the connection is open. */
  readonly request?: Buffer;
  /** Returns the answer as soon as there is no need to read on. Throws a `ProbeError`. */
  push(bytes: string, peer: { write(bytes: Buffer): unknown }): T | undefined;
  /** The connection has ended: cleanly, unless there is an `error`. Throws a `ProbeError`. */
  end(error?: ProbeError): T;
}

/** One run of a protocol, which closes its connection when it has the answer. */
class Exchange<T> {
  private done = false;

  constructor(
    private readonly socket: Socket,
    private readonly protocol: Protocol<T>,
    private readonly resolve: (answer: T) => void,
    private readonly reject: (error: ProbeError) => void,
  ) {}

  start(): void {
    if (this.protocol.request) this.socket.write(this.protocol.request);
  }

  /** Takes the next bytes, or with none the end of the connection. */
  step(bytes?: string, error?: ProbeError): void {
    if (this.done) return;
    try {
      const answer = bytes === undefined ? this.protocol.end(error) : this.protocol.push(bytes, this.socket);
      if (answer === undefined) return;
      this.resolve(answer);
      this.close();
    } catch (thrown) {
      this.fail(toProbeError(thrown));
    }
  }

  fail(error: ProbeError): void {
    this.reject(error);
    this.close();
  }

  close(): void {
    // By a second call, the socket may be another exchange's.
    if (!this.done) this.socket.destroy();
    this.done = true;
  }
}

/** Runs a protocol over an open connection, such as a TLS one. */
export function exchangeOver<T>(socket: Socket, protocol: Protocol<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const exchange = new Exchange(socket, protocol, resolve, reject);
    socket.on('data', (bytes: Buffer) => exchange.step(bytes.toString('latin1')));
    socket.on('end', () => exchange.step());
    socket.on('error', (error) => exchange.step(undefined, toProbeError(error)));
    exchange.start();
  });
}

const MAX_IDLE_CLIENTS = 512;
const idle: Client[] = [];
/** Every read is copied out before the next one, so one buffer serves all sockets. */
let readBuffer: Buffer | undefined;

/**
 * A `Socket` object with its listeners, which dials again once it has closed. Each connection is a fresh one: what is
 * saved is building the stream, which costs about a sixth of a whole check.
 */
class Client {
  readonly socket: Socket;
  exchange?: Pick<Exchange<unknown>, keyof Exchange<unknown>>;
  to?: Destination;
  private connected = false;
  /** Only a socket that was closed from this side, with nothing left to do, starts clean. */
  reusable = true;

  constructor() {
    const buffer = (readBuffer ??= Buffer.allocUnsafe(65_536));
    const callback = (count: number): void => this.exchange?.step(buffer.toString('latin1', 0, count));
    this.socket = new Socket({ onread: { buffer, callback } } as object)
      .on('connect', () => {
        this.connected = true;
        this.exchange?.start();
      })
      .on('end', () => {
        this.reusable = false;
        this.exchange?.step();
      })
      .on('error', (error) => {
        this.reusable = false;
        if (this.connected) this.exchange?.step(undefined, toProbeError(error));
        else this.exchange?.fail(dialError(this.to!, error));
      })
      .on('close', () => {
        const clean = this.reusable && this.connected && this.socket.writableLength === 0;
        this.exchange = this.to = undefined;
        this.connected = false;
        if (clean && idle.length < MAX_IDLE_CLIENTS) idle.push(this);
      });
  }
}

/** Runs a protocol over a fresh plaintext connection, which is closed with the attempt. Rejects with a `ProbeError`. */
export function exchange<T>(attempt: Attempt, to: Destination, protocol: Protocol<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    // Trying a name's addresses in turn leaves state on the socket.
    const isAddress = 'host' in to && isIP(to.host) !== 0;
    const client = (isAddress && idle.pop()) || new Client();
    const run = new Exchange(client.socket, protocol, resolve, reject);
    client.exchange = run;
    client.to = to;
    client.reusable = isAddress;
    client.socket.connect(isAddress ? to : connectOptions(attempt, to));
    attempt.defer(() => run.close());
  });
}
