import type { Duplex } from 'node:stream';
import { PodwrightError, type Clock } from '@podwright/contracts';
import { Channel } from '../channel';
import { pingWhilePaused } from '../ping';
import { createFrameParser, encodeFrame, type Frame } from './frames';
import { createHeaderReader, FIRST_EMPTY_BLOCK, LATER_EMPTY_BLOCK, type StreamHeaders } from './headers';

const MOST_STREAMS = 4096;
const LONGEST_DATA_FRAME = 64 * 1024;
const REFUSED_STREAM = 3;
const CANCEL = 5;

/** Is offered each stream that the caller opens, and says whether it takes it. If not, the stream is reset. */
export type AcceptStream = (headers: StreamHeaders, channel: Channel) => boolean;

/**
 * The server's side of a SPDY/3.1 connection, as Kubernetes speaks it: the caller opens every stream, and there is no
 * flow control, so a channel that is full holds up the whole connection. It settles when the connection has closed.
 */
export async function runSession(socket: Duplex, clock: Clock, accept: AcceptStream): Promise<void> {
  const parse = createFrameParser();
  const headerReader = createHeaderReader();
  const channels = new Map<number, Channel>();
  let newestStream = 0;
  let replyBlock = FIRST_EMPTY_BLOCK;

  function send(frame: Frame, done?: () => void): void {
    if (socket.writable) socket.write(encodeFrame(frame), () => done?.());
    else done?.();
  }

  /** Waiting for an answer to leave bounds what a caller who never reads can pile up. Output must not block input. */
  async function answer(frame: Frame): Promise<void> {
    if (socket.writableLength < 16 * LONGEST_DATA_FRAME) send(frame);
    else await new Promise<void>((resolve) => send(frame, resolve));
  }

  function createChannel(stream: number): Channel {
    const sendBytes = (bytes: Buffer, done: () => void): void => {
      const rest = bytes.subarray(LONGEST_DATA_FRAME);
      const next = rest.length > 0 ? () => sendBytes(rest, done) : done;
      send({ kind: 'data', stream, bytes: bytes.subarray(0, LONGEST_DATA_FRAME), last: false }, next);
    };
    const finish = (done: () => void): void => send({ kind: 'data', stream, bytes: Buffer.alloc(0), last: true }, done);
    const channel = new Channel({ send: sendBytes, finish });
    return channel.once('close', () => {
      if (channels.delete(stream) && !channel.writableFinished) send({ kind: 'reset', stream, status: CANCEL });
    });
  }

  async function open(stream: number, headers: StreamHeaders): Promise<void> {
    if (stream % 2 === 0 || stream <= newestStream) {
      throw new PodwrightError('corrupt-data', `SPDY stream ${stream} is not the caller's to open`);
    }
    newestStream = stream;
    if (channels.size >= MOST_STREAMS) return answer({ kind: 'reset', stream, status: REFUSED_STREAM });
    const channel = createChannel(stream);
    channels.set(stream, channel);
    // The caller drops what comes before the reply, and `accept` may write at once.
    const replied = answer({ kind: 'reply', stream, block: replyBlock, last: false });
    replyBlock = LATER_EMPTY_BLOCK;
    if (!accept(headers, channel)) channel.destroy();
    await replied;
  }

  async function handle(frame: Frame): Promise<void> {
    // The caller's pings are odd. An even one is the echo of ours.
    if (frame.kind === 'ping') return frame.id % 2 === 1 ? answer(frame) : undefined;
    if (frame.kind === 'reset') {
      const channel = channels.get(frame.stream);
      channels.delete(frame.stream);
      return void channel?.destroy();
    }
    if (frame.kind === 'data') {
      const room = channels.get(frame.stream)?.receive(frame.bytes);
      if (room) await pingWhilePaused(room, clock, () => send({ kind: 'ping', id: 2 }));
    } else {
      const headers = await headerReader.read(frame.block);
      if (frame.kind === 'open' && !socket.destroyed) await open(frame.stream, headers);
    }
    if (frame.last) channels.get(frame.stream)?.endInput();
  }

  socket.once('close', () => channels.forEach((channel) => channel.destroy()));
  try {
    for await (const chunk of socket) for (const frame of parse(chunk as Buffer)) await handle(frame);
  } finally {
    headerReader.close();
  }
}
