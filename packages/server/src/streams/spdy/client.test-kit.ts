import { once } from 'node:events';
import { constants, deflateRawSync, deflateSync } from 'node:zlib';
import { spdyHeaders, type TestServer } from '../../server.test-kit';
import { DICTIONARY } from './dictionary';
import { createFrameParser, encodeFrame, type Frame } from './frames';

const FLUSHED = { finishFlush: constants.Z_SYNC_FLUSH };

export function headerBytes(headers: [string, string][]) {
  const count = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const texts = headers.flat().flatMap((text) => [count(Buffer.byteLength(text)), Buffer.from(text)]);
  return Buffer.concat([count(headers.length), ...texts]);
}

export const compress = (bytes: Buffer, first: boolean) =>
  first ? deflateSync(bytes, { ...FLUSHED, dictionary: DICTIONARY }) : deflateRawSync(bytes, FLUSHED);

export async function connectSpdy({ send }: TestServer, path: string, protocol?: string) {
  const [response, socket] = await once(send(path, { method: 'POST', headers: spdyHeaders(protocol) }), 'upgrade');
  const frames: Frame[] = [];
  const parse = createFrameParser();
  socket.on('data', (chunk) => frames.push(...parse(chunk))).on('error', () => {});
  const write = (frame: Frame) => socket.write(encodeFrame(frame));
  let next = 1;

  function open(headers: Record<string, string>) {
    const stream = next;
    next += 2;
    write({ kind: 'open', stream, block: compress(headerBytes(Object.entries(headers)), stream === 1), last: false });
    const own = () => frames.filter((frame) => 'stream' in frame && frame.stream === stream);
    const bytes = () => Buffer.concat(own().flatMap((frame) => (frame.kind === 'data' ? [frame.bytes] : [])));
    return {
      bytes,
      text: () => bytes().toString(),
      ended: () => own().some((frame) => frame.kind === 'data' && frame.last),
      wasReset: () => own().some(({ kind }) => kind === 'reset'),
      write: (data: string | Buffer, last = false) => write({ kind: 'data', stream, bytes: Buffer.from(data), last }),
      reset: () => write({ kind: 'reset', stream, status: 5 }),
    };
  }
  return {
    protocol: response.headers['x-stream-protocol-version'],
    socket,
    frames,
    write,
    open,
    openAll: (...types: string[]) => types.map((streamType) => open({ streamType })),
    closed: new Promise((resolve) => socket.once('close', resolve)),
  };
}
