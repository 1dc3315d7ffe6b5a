import type { Request } from './request';

/** `node:http` would do, at a much higher cost for each probe. */
export function encodeHttp1({ method, path, authority, headers }: Request): Buffer {
  const lines = headers.map(([name, value]) => `${name}: ${value}\r\n`);
  // Some servers answer 411 without it.
  if (/^(POST|PUT|PATCH)$/.test(method)) lines.push('Content-Length: 0\r\n');
  const head = `${method} ${path} HTTP/1.1\r\nHost: ${authority}\r\n${lines.join('')}Connection: close\r\n\r\n`;
  return Buffer.from(head, 'latin1');
}
