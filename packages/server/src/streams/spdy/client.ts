import type { Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { finished } from 'node:stream/promises';
import { constants, deflateRawSync, deflateSync } from 'node:zlib';
import {
  onAbort,
  PodwrightError,
  type DirectStreams,
  type ProxiedStreams,
  type StreamRequest,
  type Terminal,
} from '@podwright/contracts';
import { Channel } from '../channel';
import { handshake } from '../proxy';
import { DICTIONARY } from './dictionary';
import { createFrameParser, encodeFrame, type Frame } from './frames';

interface Client {
  /** Resolves once the server has taken the stream, since it drops what is sent before that. */
  open(headers: Record<string, string>): Promise<Channel>;
  close(): void;
}

interface ExitStatus {
  status?: string;
  message?: string;
  details?: { causes?: { reason: string; message: string }[] };
}

/** Plays kubectl's part towards a runtime's streaming server, for a caller in this process that has only bytes. */
export function toDirectStreams(streams: ProxiedStreams): DirectStreams {
  const requestOf = ({ stdin, stdout, stderr, tty }: Terminal): StreamRequest => ({
    stdin: !!stdin,
    stdout: !!stdout,
    stderr: !!stderr && !tty,
    tty,
  });
  return {
    kind: 'direct',
    exec: async (id, command, terminal, signal) =>
      runCommand(await streams.exec(id, command, requestOf(terminal), signal), terminal, signal),
    attach: async (id, terminal, signal) =>
      void (await runCommand(await streams.attach(id, requestOf(terminal), signal), terminal, signal)),
    async dial(sandboxId, port, signal) {
      const client = await connect(await streams.portForward(sandboxId, [port], signal), 'portforward.k8s.io', signal);
      const headers = { port: String(port), requestid: '0' };
      const error = await client.open({ ...headers, streamtype: 'error' });
      const data = await client.open({ ...headers, streamtype: 'data' });
      error.end().on('data', (message: Buffer) => {
        if (!data.readableDidRead) data.destroy(new PodwrightError('operation-failed', message.toString()));
      });
      return data.once('close', () => client.close());
    },
  };
}

async function runCommand(url: URL, terminal: Terminal, signal: AbortSignal): Promise<number> {
  const { stdin, stdout, stderr, tty, resizes } = terminal;
  const client = await connect(url, 'v4.channel.k8s.io', signal);
  try {
    const status = text(await client.open({ streamtype: 'error' })).catch(() => '');
    const outputs: Promise<unknown>[] = [];
    const input = stdin && (await client.open({ streamtype: 'stdin' }));
    for (const [streamtype, output] of Object.entries({ stdout, stderr: tty ? undefined : stderr })) {
      if (!output) continue;
      const channel = await client.open({ streamtype });
      channel.pipe(output, { end: false });
      outputs.push(finished(channel, { writable: false }).catch(() => {}));
    }
    if (tty) void sendResizes(await client.open({ streamtype: 'resize' }), resizes).catch(() => {});
    // The command starts once every stream is open. Input that came sooner would block the frames that open the rest.
    if (input) stdin.pipe(input);
    await Promise.all(outputs);
    const reported = await status;
    signal.throwIfAborted();
    return exitCodeOf(reported);
  } finally {
    client.close();
  }
}

async function sendResizes(channel: Channel, resizes: Terminal['resizes']): Promise<void> {
  for await (const { columns, rows } of resizes ?? []) channel.write(JSON.stringify({ Width: columns, Height: rows }));
}

function exitCodeOf(reported: string): number {
  if (reported === '') throw new PodwrightError('unavailable', "The runtime's stream closed before the command ended");
  const { status, message, details } = JSON.parse(reported) as ExitStatus;
  if (status === 'Success') return 0;
  const code = details?.causes?.find(({ reason }) => reason === 'ExitCode')?.message;
  if (code === undefined) throw new PodwrightError('operation-failed', message ?? reported);
  return Number(code);
}

async function connect(url: URL, protocol: string, signal: AbortSignal): Promise<Client> {
  const headersDistinct = { connection: ['Upgrade'], upgrade: ['SPDY/3.1'], 'x-stream-protocol-version': [protocol] };
  const { reply, runtime } = await handshake(url, { method: 'POST', headersDistinct }, signal);
  if (!runtime) throw new PodwrightError('operation-failed', `The runtime refused the stream: ${await text(reply)}`);
  runtime.once(
    'close',
    onAbort(signal, () => runtime.destroy()),
  );
  return createClient(runtime);
}

function createClient(socket: Socket): Client {
  const streams = new Map<number, { channel: Channel; onReply: (taken: boolean) => void }>();
  const send = (frame: Frame, done?: () => void): unknown =>
    socket.writable ? socket.write(encodeFrame(frame), () => done?.()) : done?.();

  async function receive(): Promise<void> {
    const parse = createFrameParser();
    for await (const chunk of socket) {
      for (const frame of parse(chunk as Buffer)) {
        if (frame.kind === 'ping') {
          send(frame);
          continue;
        }
        const stream = streams.get(frame.stream);
        stream?.onReply(frame.kind !== 'reset');
        if (frame.kind === 'data') await stream?.channel.receive(frame.bytes);
        if (frame.kind === 'reset' || frame.last) stream?.channel.endInput();
      }
    }
  }

  void receive()
    .catch(() => {})
    .then(() => {
      for (const { channel, onReply } of streams.values()) {
        onReply(false);
        channel.endInput();
      }
    });

  return {
    close: () => void socket.end().unref(),
    open: (headers) =>
      new Promise((resolve, reject) => {
        const stream = 2 * streams.size + 1;
        const channel = new Channel({
          send: (bytes, done) => send({ kind: 'data', stream, bytes, last: false }, done),
          finish: (done) => send({ kind: 'data', stream, bytes: Buffer.alloc(0), last: true }, done),
        });
        const onReply = (taken: boolean): void =>
          taken ? resolve(channel) : reject(new PodwrightError('unavailable', 'The runtime closed the stream'));
        streams.set(stream, { channel, onReply });
        if (socket.destroyed) onReply(false);
        send({ kind: 'open', stream, block: headerBlock(headers, stream === 1), last: false });
      }),
  };
}

/** The first block opens the connection's zlib stream. No block refers to an earlier one. */
function headerBlock(headers: Record<string, string>, isFirst: boolean): Buffer {
  const count = (value: number): Buffer => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const entries = Object.entries(headers);
  const texts = entries.flat().flatMap((each) => [count(Buffer.byteLength(each)), Buffer.from(each)]);
  const bytes = Buffer.concat([count(entries.length), ...texts]);
  const flushed = { finishFlush: constants.Z_SYNC_FLUSH };
  return isFirst ? deflateSync(bytes, { ...flushed, dictionary: DICTIONARY }) : deflateRawSync(bytes, flushed);
}
