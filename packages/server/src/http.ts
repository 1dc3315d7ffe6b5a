import { ServerResponse, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { hasCode, messageOf, type ErrorCode, type Reply } from '@podwright/contracts';

const upgrades = new WeakSet<IncomingMessage>();

/** The path's segments, as sent. Rights and routes are both read from these, so they cannot disagree. */
export function pathOf({ url = '' }: IncomingMessage): string[] {
  return url.split('?', 1)[0]!.split('/').filter(Boolean);
}

export function queryOf({ url = '' }: IncomingMessage): URLSearchParams {
  return new URLSearchParams(url.replace(/^[^?]*/, ''));
}

/** The connection, if the caller asked for another protocol. Whoever writes to it leaves the response alone. */
export function upgradeOf(request: IncomingMessage): Socket | undefined {
  return upgrades.has(request) ? request.socket : undefined;
}

/** Node hands an upgrade over as a bare socket. Giving it a response lets it pass the same checks as any request. */
export function responseForUpgrade(request: IncomingMessage, head: Buffer): ServerResponse {
  const { socket } = request;
  const response = new ServerResponse(request);
  response.shouldKeepAlive = false;
  response.assignSocket(socket);
  response.once('finish', () => socket.destroySoon());
  socket.on('drain', () => response.emit('drain'));
  socket.on('error', () => socket.destroy());
  if (head.length > 0) socket.unshift(head);
  upgrades.add(request);
  return response;
}

/** Agrees to an upgrade. `headers` alternates names and values. */
export function switchProtocols(socket: Socket, headers: string[]): void {
  const lines = headers.map((text, index) => (index % 2 === 0 ? `${text}: ` : `${text}\r\n`));
  socket.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`, 'latin1');
}

const PLAIN_TEXT = 'text/plain; charset=utf-8';
export const PROMETHEUS_TEXT = { 'Content-Type': 'text/plain; version=0.0.4; charset=utf-8' };

export function send(response: ServerResponse, { status = 200, headers = {}, body, json }: Reply): void {
  const content = json === undefined ? body : JSON.stringify(json);
  if (content !== undefined && !response.hasHeader('Content-Type')) {
    const type = typeof body === 'string' ? PLAIN_TEXT : 'application/octet-stream';
    response.setHeader('Content-Type', json === undefined ? type : 'application/json');
  }
  response.setHeader('X-Content-Type-Options', 'nosniff');
  for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
  if (content !== undefined) response.setHeader('Content-Length', Buffer.byteLength(content));
  response.statusCode = status;
  response.end(content);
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

export const statusOf = (error: unknown): number => STATUSES.find(([code]) => hasCode(error, code))?.[1] ?? 500;

export function sendError(response: ServerResponse, error: unknown): void {
  // Once the response has begun, only a broken connection tells the caller that it is incomplete.
  if (response.headersSent) return void response.destroy();
  for (const name of ['Content-Type', 'Content-Encoding']) response.removeHeader(name);
  send(response, { status: statusOf(error), body: messageOf(error) });
}
