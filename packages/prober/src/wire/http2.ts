import type { IncomingHttpHeaders } from 'node:http2';
import type { Socket } from 'node:net';
import type { Attempt } from '../scheduling/attempt';
import { ProbeError, toProbeError } from './probe-error';
import type { Header, ReadOptions, Reply, Request } from './request';

export interface Http2Call extends ReadOptions {
  request: Pick<Request, 'method' | 'secure' | 'authority' | 'path' | 'headers'>;
  /** Makes it a POST. */
  payload?: Buffer;
  /** The peer has shown that it speaks HTTP/2. */
  onSettings?: () => void;
}

export interface Http2Reply {
  status: number;
  /** With the trailers. */
  headers: IncomingHttpHeaders;
  body: Buffer;
  truncated?: number;
  broken?: ProbeError;
}

// HTTP/2 forbids the headers that manage an HTTP/1 connection.
const HTTP1_ONLY = new Set(['connection', 'keep-alive', 'proxy-connection', 'upgrade', 'http2-settings']);

/** One stream on an open connection. Rejects with a `ProbeError` if no status comes. */
export function callOverHttp2(attempt: Attempt, socket: Socket, call: Http2Call): Promise<Http2Reply> {
  return new Promise((resolve, reject) => {
    const { connect, constants } = process.getBuiltinModule('node:http2');
    const session = connect('http://peer', {
      createConnection: () => socket,
      settings: { enablePush: false },
      maxHeaderListPairs: 2048,
    });
    attempt.defer(() => session.destroy());
    const chunks: Buffer[] = [];
    let [size, maxSize] = [0, 0];
    const body = (): Buffer => Buffer.concat(chunks, Math.min(size, maxSize));
    let headers: IncomingHttpHeaders | undefined;

    function finish(broken?: ProbeError): void {
      if (!headers) return reject(broken ?? new ProbeError('protocol', 'EOF: the connection closed with no answer'));
      const truncated = size >= maxSize ? maxSize : undefined;
      resolve({ status: Number(headers[':status']), headers, body: body(), truncated, broken });
    }
    const fail = (error: Error): void => finish(toProbeError(error));

    session.on('error', fail);
    session.on('remoteSettings', () => call.onSettings?.());
    const stream = session.request(headersOf(call), { endStream: !call.payload });
    stream.on('error', fail);
    stream.on('response', (head) => {
      headers = head;
      maxSize = call.bodyBytes({ status: Number(head[':status']), location: head.location }, () => body().toString());
      if (maxSize === 0) finish();
    });
    stream.on('trailers', (trailers: IncomingHttpHeaders) => (headers = { ...headers, ...trailers }));
    stream.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size < maxSize) return;
      stream.pause();
      finish();
    });
    // Node ends a stream that was cut off as it ends a whole one. Only the code tells them apart.
    const ended = (): void => {
      const whole = !headers || (stream.rstCode ?? constants.NGHTTP2_NO_ERROR) === constants.NGHTTP2_NO_ERROR;
      finish(whole ? undefined : new ProbeError('protocol', 'unexpected EOF'));
    };
    stream.on('end', ended).on('close', ended);
    if (call.payload) stream.end(call.payload);
  });
}

function headersOf({ request, payload }: Http2Call): Record<string, string | string[]> {
  const fields = new Map<string, string[]>();
  for (const [name, value] of request.headers) {
    const key = name.toLowerCase();
    if (!HTTP1_ONLY.has(key)) fields.set(key, [...(fields.get(key) ?? []), value]);
  }
  return {
    ':method': payload ? 'POST' : request.method,
    ':scheme': request.secure ? 'https' : 'http',
    ':authority': request.authority,
    ':path': request.path,
    ...Object.fromEntries(fields),
  };
}

export async function sendOverHttp2(
  attempt: Attempt,
  socket: Socket,
  request: Request,
  read: ReadOptions,
): Promise<Reply> {
  const { headers, body, ...reply } = await callOverHttp2(attempt, socket, { ...read, request });
  socket.destroy();
  const pairs = Object.entries(read.keepsHeaders ? headers : {}).flatMap(([name, values]) =>
    [values ?? []].flat().map((value): Header => [name, Buffer.from(String(value), 'latin1').toString()]),
  );
  return { ...reply, location: headers.location, headers: pairs, body: body.toString() };
}
