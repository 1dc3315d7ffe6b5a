import { Duplex } from 'node:stream';

/** How a channel's bytes leave. Each calls `done` once there is room for more, or once the caller has gone. */
export interface ChannelWriter {
  send(bytes: Buffer, done: () => void): void;
  finish(done: () => void): void;
}

/** One of the byte streams that share a caller's connection. Each direction ends by itself. */
export class Channel extends Duplex {
  readonly #writer: ChannelWriter;
  #inputEnded = false;
  #discarding = false;
  #resumeInput?: () => void;

  constructor(writer: ChannelWriter) {
    super({ highWaterMark: 64 * 1024 });
    this.#writer = writer;
    // A write that comes after the caller has gone is dropped. Whoever cares hears `close`.
    this.on('error', () => {});
  }

  /** Takes bytes from the caller. If it returns a promise, the connection is not to be read until that resolves. */
  receive(bytes: Buffer): Promise<void> | undefined {
    if (this.#inputEnded || this.#discarding || this.destroyed || bytes.length === 0 || this.push(bytes))
      return undefined;
    const earlier = this.#resumeInput;
    return new Promise((resolve) => {
      this.#resumeInput = () => {
        earlier?.();
        resolve();
      };
    });
  }

  endInput(): void {
    if (!this.#inputEnded) this.push(null);
    this.#inputEnded = true;
  }

  /** Nobody will read it: what has come and what comes is dropped, so that it holds up no other channel. */
  discardInput(): void {
    this.unpipe();
    this.#discarding = true;
    this.resume()._read();
  }

  override _read(): void {
    this.#resumeInput?.();
    this.#resumeInput = undefined;
  }

  override _write(bytes: Buffer, _encoding: string, done: () => void): void {
    this.#writer.send(bytes, done);
  }

  override _final(done: () => void): void {
    this.#writer.finish(done);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this._read();
    done(error);
  }
}

/** Ends a channel's output, and resolves once all of it is on its way or the caller has gone. */
export function finish(channel: Channel, last?: string): Promise<void> {
  if (last) channel.write(last);
  return new Promise((resolve) => {
    if (channel.destroyed || channel.writableFinished) resolve();
    else channel.once('finish', resolve).once('close', resolve).end();
  });
}
