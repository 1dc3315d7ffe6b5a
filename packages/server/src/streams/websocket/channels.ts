import type { Clock } from '@podwright/contracts';
import type { WebSocket } from 'ws';
import { Channel } from '../channel';
import { versionOf } from '../command';
import { pingWhilePaused } from '../ping';

/** From v5 on, a message of this byte and a channel's number ends that channel's input. */
const HALF_CLOSE = 255;
const DIGIT_ZERO = 0x30;

export interface Channels {
  /** What comes for a channel that was never opened is dropped. */
  open: (number: number) => Channel;
  send: (number: number, bytes: Buffer) => void;
}

/** Each message is a channel's number and its bytes. The base64 protocols spell them as a digit and text. */
export function createChannels(socket: WebSocket, clock: Clock): Channels {
  const base64 = socket.protocol.includes('base64');
  const halfCloses = versionOf(socket.protocol) >= 5;
  const channels = new Map<number, Channel>();
  let waits = 0;

  function send(number: number, bytes: Buffer, done?: () => void): void {
    const message = base64
      ? String.fromCharCode(DIGIT_ZERO + number) + bytes.toString('base64')
      : Buffer.concat([Buffer.of(number), bytes]);
    socket.send(message, () => done?.());
  }

  async function holdUntil(room: Promise<void>): Promise<void> {
    if (waits++ === 0) socket.pause();
    await pingWhilePaused(room, clock, () => socket.ping());
    if (--waits === 0) socket.resume();
  }

  socket.on('message', (message: Buffer) => {
    const [first = -1, second = -1] = message;
    if (halfCloses && first === HALF_CLOSE) return channels.get(second)?.endInput();
    const bytes = base64 ? Buffer.from(message.toString('latin1', 1), 'base64') : message.subarray(1);
    const room = channels.get(base64 ? first - DIGIT_ZERO : first)?.receive(bytes);
    if (room) void holdUntil(room);
  });
  // The library closes the connection itself, with the code that says what was wrong.
  socket.on('error', () => {});
  socket.once('close', () => channels.forEach((channel) => channel.destroy()));

  return {
    send,
    open(number) {
      const channel = new Channel({ send: (bytes, done) => send(number, bytes, done), finish: (done) => done() });
      channels.set(number, channel);
      return channel;
    },
  };
}
