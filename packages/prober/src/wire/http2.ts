import type { IncomingHttpHeaders } from 'node:http2';
import type { Socket } from 'node:net';
import type { Attempt } from '../scheduling/attempt';
import { Fault, toFault } from './fault';
import { MAX_OUTPUT_BYTES, type Reply, type Request, type WantsBody } from './request';

export interface Http2Call {
  request: Pick<Request, 'secure' | 'authority' | 'path' | 'headers'>;
  /** Makes it a POST. */
  payload?: Buffer;
  /** The peer has shown that it speaks HTTP/2. */
  onSettings?: () => void;
  wantsBody: WantsBody;
}

export interface Http2Reply {
  status: number;
  /** With the trailers. */
  headers: IncomingHttpHeaders;
  body: Buffer;
  broken?: Fault;
}

// HTTP/2 forbids the headers that manage an HTTP/1 connection.
const HTTP1_ONLY = new Set(['connection', 'keep-alive', 'proxy-connection', 'upgrade', 'http2-settings']);

/** One stream on an open connection. Rejects with a `Fault` if no status comes. */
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
    let size = 0;
    let headers: IncomingHttpHeaders | undefined;

    function finish(broken?: Fault): void {
      if (!headers) return reject(broken ?? new Fault('protocol', 'EOF: the connection closed with no answer'));
      const body = Buffer.concat(chunks, Math.min(size, MAX_OUTPUT_BYTES));
      resolve({ status: Number(headers[':status']), headers, body, broken });
    }
    const fail = (error: Error): void => finish(toFault(error));

    session.on('error', fail);
    session.on('remoteSettings', () => call.onSettings?.());
    const stream = session.request(headersOf(call), { endStream: !call.payload });
    stream.on('error', fail);
    stream.on('response', (head) => {
      headers = head;
      if (!call.wantsBody({ status: Number(head[':status']), location: head.location })) finish();
    });
    stream.on('trailers', (trailers: IncomingHttpHeaders) => (headers = { ...headers, ...trailers }));
    stream.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size < MAX_OUTPUT_BYTES) return;
      stream.pause();
      finish();
    });
    // Node ends a stream that was cut off as it ends a whole one. Only the code tells them apart.
    const ended = (): void => {
      const whole = !headers || (stream.rstCode ?? constants.NGHTTP2_NO_ERROR) === constants.NGHTTP2_NO_ERROR;
      finish(whole ? undefined : new Fault('protocol', 'unexpected EOF'));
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
    ':method': payload ? 'POST' : 'GET',
    ':scheme': request.secure ? 'https' : 'http',
    ':authority': request.authority,
    ':path': request.path,
    ...Object.fromEntries(fields),
  };
}

export async function getOverHttp2(
  attempt: Attempt,
  socket: Socket,
  request: Request,
  wantsBody: WantsBody,
): Promise<Reply> {
  const { status, headers, body, broken } = await callOverHttp2(attempt, socket, { request, wantsBody });
  return { status, location: headers.location, body: body.toString(), broken };
}
