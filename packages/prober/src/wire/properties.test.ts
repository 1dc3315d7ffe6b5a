import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseUrl } from '../standalone/url';
import { ProbeError } from './probe-error';
import { decodeHealthReply, encodeHealthRequest } from './grpc-health';
import { Http1Parser } from './http1-parser';
import { buildRequest, localRedirect } from './request';

const check = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 500 });
const latin1 = fc.uint8Array({ maxLength: 40 }).map((bytes) => Buffer.from(bytes).toString('latin1'));
const soup = (...words) =>
  fc.array(fc.oneof({ weight: 5, arbitrary: fc.constantFrom(...words) }, latin1)).map((parts) => parts.join(''));
const cuts = fc.array(fc.integer({ min: 1, max: 30 }), { maxLength: 30 });

/** The value, or the fault. Anything else that is thrown fails the test. */
function orError(read) {
  try {
    return read();
  } catch (error) {
    if (error instanceof ProbeError) return { fault: error.message };
    throw error;
  }
}

function parse(text, sizes = []) {
  const parser = new Http1Parser({ bodyBytes: () => 10_240 });
  let at = 0;
  for (const size of [...sizes, Infinity]) {
    const reply = parser.push(text.slice(at, (at += size)));
    if (reply) return reply;
  }
  return parser.end();
}

it('reads any well-formed HTTP reply, however it is framed and cut', () => {
  const pieces = fc.array(fc.oneof(fc.string({ minLength: 1 }), fc.constant('x'.repeat(6000))));
  const framing = fc.constantFrom('length', 'chunks', 'close');
  check(fc.constantFrom(200, 302, 404, 503), pieces, framing, cuts, (status, parts, frame, sizes) => {
    const body = parts.join('');
    const chunks = parts.map((part) => `${part.length.toString(16)};x=y\r\n${part}\r\n`).join('');
    const rest = {
      length: `content-LENGTH: ${body.length}\r\n\r\n${body}more`,
      chunks: `Transfer-Encoding: chunked\r\n\r\n${chunks}0\r\n\r\n`,
      close: `\r\n${body}`,
    }[frame];
    const reply = parse(`HTTP/1.1 ${status} Text\r\nLocation: /x\r\n${rest}`, sizes);
    expect(reply).toEqual({ status, location: '/x', body: body.slice(0, 10_240), truncated: reply.truncated });
    if (body.length !== 10_240) expect(reply.truncated).toBe(body.length > 10_240 ? 10_240 : undefined);
  });
});

it('gives a reply or a fault for any bytes, and the same one however they are cut', () => {
  const opening = fc.constantFrom('', 'HTTP/1.1 200 OK\r\n', 'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n');
  const rest = soup(
    'HTTP/1.1 100 Go\r\n',
    '\r\n',
    '\n',
    'Content-Length: ',
    '3',
    '0',
    '-1',
    'ffffffffffffffff',
    ':',
    ' ',
  );
  check(opening, rest, cuts, (start, more, sizes) => {
    expect(orError(() => parse(start + more, sizes))).toEqual(orError(() => parse(start + more)));
  });
});

const framed = (message) => Buffer.from([0, 0, 0, 0, message.length, ...message]);
const answer = (body, headers = { 'grpc-status': '0' }) => decodeHealthReply({ status: 200, headers, body });

it('gives a gRPC answer or a fault for any reply', () => {
  const body = fc.oneof(fc.uint8Array().map(Buffer.from), fc.uint8Array().map(framed));
  const headers = fc.record({
    'grpc-status': fc.oneof(fc.constantFrom('0', '5', undefined), latin1),
    'grpc-message': soup('%', '%e2'),
  });
  check(body, headers, (bytes, fields) => {
    const { status, code, fault } = orError(() => answer(bytes, fields));
    expect([status, code, fault].filter((each) => typeof each === 'string')).toHaveLength(1);
    if (fields['grpc-status'] !== '0') expect(status).toBeUndefined();
  });
});

it('finds the serving status among fields that it does not know, and refuses a message that is cut short', () => {
  const unknown = fc.array(
    fc.constantFrom([0x10, 0xac, 0x02], [0x1a, 2, 0x08, 2], [0x25, 8, 2, 8, 2], [0x29, ...Array(8).fill(8)]),
  );
  check(unknown, unknown, (before, after) => {
    const message = [...before.flat(), 0x08, 1, ...after.flat()];
    expect(answer(framed(message))).toEqual({ status: 'SERVING' });
    expect(() => answer(framed(message.slice(0, -1)))).toThrow(ProbeError);
  });
});

it.each([
  [0, '0000000000'],
  [1, '00000000030a01'],
  [127, '00000000810a7f'],
  [300, '000000012f0aac02'],
])('frames a service name of %i bytes', (length, prefix) => {
  expect(encodeHealthRequest('x'.repeat(length)).toString('hex')).toBe(prefix + '78'.repeat(length));
});

it('lets no path, header or redirect put a line break into a request', () => {
  const text = fc.oneof(
    soup('\r\n', '\n', ' ', '/', '//', '%', '?', '\u010a', 'http://127.0.0.1'),
    fc.string({ unit: 'binary' }),
  );
  const httpHeaders = fc.array(fc.record({ name: fc.oneof(fc.constantFrom('Host', 'X'), text), value: text }), {
    maxLength: 1,
  });
  check(fc.record({ path: text, httpHeaders }), text, (action, location) => {
    const first = orError(() => buildRequest(action, { host: '127.0.0.1', port: 80 }, 'test'));
    const next = first.path && orError(() => localRedirect(first, { status: 302, location }));
    for (const { host, path, authority, headers } of [first, next].filter((request) => request?.path)) {
      expect([host, path]).toEqual(['127.0.0.1', expect.stringMatching(/^\/[\x21-\x7e]*$/)]);
      expect([authority, ...headers.flat()].join('')).toMatch(/^[\t\x20-\x7e\x80-\xff]*$/);
    }
  });
});

it('reads any text as a target URL or refuses it with a code', () => {
  check(
    fc.constantFrom('', 'http://', 'grpc://', 'tcp://'),
    soup('a', ':', '80', '/', '@', '%', '[::1]', 'unix:'),
    (scheme, rest) => {
      let outcome;
      try {
        outcome = Object.keys(parseUrl(scheme + rest, 'target').action)[0];
      } catch (error) {
        outcome = error.code;
      }
      expect(['httpGet', 'grpc', 'tcpSocket', 'invalid-probe']).toContain(outcome);
    },
  );
});
