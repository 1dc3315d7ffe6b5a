import { types } from 'node:util';
import { messageOf, statusRanges } from '@podwright/contracts';
import { secureContextOf, type TlsOptions } from '../wire/dial';
import { isHeaderName, isHeaderValue, isHost, isMethod } from '../wire/request';
import { anything, callable, fields, flag, invalid, listOf, mapOf, oneOf, rule, text, textThat } from './shape';
import type { Shape } from './shape';

const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;
const isPort = (value: unknown): boolean => isCount(value) && value !== 0 && (value as number) <= 65535;

const count = rule('a whole number, 0 or more', isCount);
const seconds = rule('a whole number, 0 or more. For less than a second, give it in milliseconds', isCount);
const milliseconds = rule('a number, 0 or more', (value) => Number.isFinite(value) && (value as number) >= 0);
const portNumber = rule('a number from 1 to 65535', isPort);
const port = rule('a number from 1 to 65535, or a name', (value) => typeof value === 'string' || isPort(value));
const host = textThat('a host name or an address, with no scheme or brackets', (name) => !name || isHost(name));
const headerName = textThat('a header name', isHeaderName);
const headerValue = textThat('a string with no line break or other control character', isHeaderValue);

export const positiveMs = rule('a number above 0', (value) => typeof value === 'number' && value > 0);

const method = textThat('an HTTP method, such as HEAD', isMethod);
const textOrPattern = rule('a string or a RegExp', (value) => typeof value === 'string' || types.isRegExp(value));
const expect = fields({
  status: rule("a status, a range such as '200-299', or a list of them", (value) => !!statusRanges(value)),
  body: textOrPattern,
  json: rule('plain JSON', isJson),
  headers: mapOf(headerName, textOrPattern),
});

/** An undefined, a Date or a RegExp would never match, or always. */
function isJson(value: unknown, depth: number = 0): boolean {
  if (typeof value !== 'object')
    return typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value);
  if (value === null) return true;
  const isPlain = Array.isArray(value) || Object.prototype.toString.call(value) === '[object Object]';
  return isPlain && depth < 64 && Object.values(value).every((each) => isJson(each, depth + 1));
}

const TIMING = {
  initialDelaySeconds: seconds,
  periodSeconds: seconds,
  timeoutSeconds: seconds,
  initialDelayMilliseconds: milliseconds,
  periodMilliseconds: milliseconds,
  timeoutMilliseconds: milliseconds,
  successThreshold: count,
  failureThreshold: count,
  countErrors: flag,
  terminationGracePeriodSeconds: count,
};

export const timingShape = fields(TIMING);

export const probeShape = fields({
  httpGet: fields(
    {
      port,
      host,
      path: text,
      scheme: oneOf('HTTP', 'HTTPS'),
      protocol: oneOf('HTTP1', 'HTTP2'),
      httpHeaders: listOf(fields({ name: headerName, value: headerValue }, 'name', 'value')),
      method,
      expect,
    },
    'port',
  ),
  tcpSocket: fields({ port, host, speaks: oneOf('postgres', 'mysql', 'redis') }, 'port'),
  grpc: fields({ port: portNumber, host, service: text, mode: oneOf('Plaintext', 'TLS') }, 'port'),
  exec: fields({ command: listOf(text) }, 'command'),
  url: rule('a URL', (value) => typeof value === 'string' || value instanceof URL),
  handler: fields({ name: text, options: anything }, 'name'),
  method,
  expect,
  ...TIMING,
});

const pem = rule(
  'PEM: text with a -----BEGIN line',
  (value) => (typeof value === 'string' || Buffer.isBuffer(value)) && value.includes('-----BEGIN '),
);

const tls: Shape = (value, path) => {
  fields({ verify: flag, ca: pem, cert: pem, key: pem, serverName: host })(value, path);
  const { cert, key } = value as TlsOptions;
  if (!cert !== !key) throw invalid(`${path}.${cert ? 'key' : 'cert'}`, 'a client certificate and its key go together');
  try {
    if (cert) secureContextOf({ cert, key });
  } catch (error) {
    throw invalid(`${path}.cert`, `cannot be used with this key: ${messageOf(error)}`);
  }
};

/** The options that every call takes, and those that are its own. */
export function optionsShape(own: Record<string, Shape>): Shape {
  return fields({
    ...own,
    signal: rule('an AbortSignal', (value) => value instanceof AbortSignal),
    host,
    ports: listOf(
      fields(
        { name: text, containerPort: portNumber, protocol: anything, hostPort: anything, hostIP: anything },
        'containerPort',
      ),
    ),
    socketPath: text,
    headers: mapOf(headerName, (value, path) =>
      (Array.isArray(value) ? listOf(headerValue) : headerValue)(value, path),
    ),
    method,
    expect,
    tls,
    exec: callable,
    handlers: mapOf(anything, callable),
  });
}
