import { ServerResponse, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { hasCode, messageOf, type ErrorCode } from '@podwright/contracts';

/** One request and the means to answer it. */
export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  /** The path's segments, as sent. Rights and routes are both read from these, so they cannot disagree. */
  path: string[];
  query: URLSearchParams;
  /** The connection, if the caller asked for another protocol. Whoever writes to it leaves `response` alone. */
  upgrade?: Socket;
  /** Aborts when the answer is complete or the caller has gone. */
  signal: AbortSignal;
}

export function plainExchange(request: IncomingMessage, response: ServerResponse): Exchange {
  const [path = '', ...query] = (request.url ?? '').split('?');
  const closed = new AbortController();
  response.once('close', () => closed.abort());
  return {
    request,
    response,
    path: path.split('/').filter(Boolean),
    query: new URLSearchParams(query.join('?')),
    signal: closed.signal,
  };
}

/** Node hands an upgrade over as a bare socket. Giving it a response lets it pass the same checks as any request. */
export function upgradeExchange(request: IncomingMessage, head: Buffer): Exchange {
  const { socket } = request;
  const response = new ServerResponse(request);
  response.shouldKeepAlive = false;
  response.assignSocket(socket);
  response.once('finish', () => socket.destroySoon());
  socket.on('drain', () => response.emit('drain'));
  socket.on('error', () => socket.destroy());
  if (head.length > 0) socket.unshift(head);
  return { ...plainExchange(request, response), upgrade: socket };
}

export function answer(
  response: ServerResponse,
  status: number,
  body: string,
  type: string = 'text/plain; charset=utf-8',
): void {
  const headers = {
    'Content-Type': type,
    'Content-Length': Buffer.byteLength(body),
    'X-Content-Type-Options': 'nosniff',
  };
  response.writeHead(status, headers).end(body);
}

const STATUSES: [ErrorCode, number][] = [
  ['invalid-argument', 400],
  ['conflict', 400],
  ['permission-denied', 403],
  ['not-found', 404],
  ['unsupported', 501],
  ['unavailable', 503],
  ['timeout', 504],
];

export function answerError(response: ServerResponse, error: unknown): void {
  // Once the answer has begun, only a broken connection tells the caller that it is incomplete.
  if (response.headersSent) response.destroy();
  else answer(response, STATUSES.find(([code]) => hasCode(error, code))?.[1] ?? 500, messageOf(error));
}

/** Agrees to an upgrade. `headers` alternates names and values. */
export function switchProtocols(socket: Socket, headers: string[]): void {
  const lines = headers.map((text, index) => (index % 2 === 0 ? `${text}: ` : `${text}\r\n`));
  socket.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`, 'latin1');
}
