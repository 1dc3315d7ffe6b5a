import { unescape } from 'node:querystring';
import { fileURLToPath } from 'node:url';
import { messageOf, type DatabaseProtocol, type HttpGetAction } from '@podwright/contracts';
import type { ProbeAction, ProbeHandler } from '@podwright/contracts';
import type { Login } from '../databases/handshake';
import { hostOf, isHost } from '../wire/request';
import { fileHandler } from './local-handlers';
import { invalid } from './shape';

const SCHEMES = new Map<string, { port?: number; speaks?: DatabaseProtocol }>([
  ['http', { port: 80 }],
  ['https', { port: 443 }],
  ['h2c', { port: 80 }],
  ['tcp', {}],
  ['grpc', {}],
  ['grpcs', { port: 443 }],
  ['postgres', { port: 5432, speaks: 'postgres' }],
  ['postgresql', { port: 5432, speaks: 'postgres' }],
  ['mysql', { port: 3306, speaks: 'mysql' }],
  ['mariadb', { port: 3306, speaks: 'mysql' }],
  ['redis', { port: 6379, speaks: 'redis' }],
  ['rediss', { port: 6379, speaks: 'redis' }],
]);

const ESCAPES = 'In a password or a name, write / ? # and @ as %2F %3F %23 and %40';

export interface ParsedTarget {
  action: ProbeAction;
  host: string;
  /** For showing to people. It has no credentials. */
  label: string;
  socketPath?: string;
  /** `Host` as the URL spells it, and `Authorization` from its user name and password. */
  impliedHeaders?: HttpGetAction['httpHeaders'];
  login?: Login;
  /** What runs `action.handler`, where that is not one of the caller's. */
  handler?: ProbeHandler;
}

const PASSWORD_SETTING = /(password|pwd)\s*=.*/is;

/** For a text that may not parse, so it cuts all that could be a password. */
const withoutSecrets = (text: string): string =>
  text
    .replace(/^([\w+:-]*\/\/)?.*@/s, '$1')
    .replace(/[?#].*/s, '')
    // Where `@host` was left out, the password stands in the place of a port.
    .replace(/^(\w+:\/\/(?!unix:)[^/:[]*:)(?![\d,]*(\/|$)).*/s, '$1…')
    .replace(PASSWORD_SETTING, '$1=…');

/** Reads a target's URL. A Unix socket is written `http://unix:/run/app.sock:/healthz`. `path` names it in errors. */
export function parseUrl(given: string, path: string): ParsedTarget {
  // As from a variable that was read from a file. A file's own name may end in a space.
  const text = given.trimStart().replace(/^file:/i.test(given) ? /[\r\n]+$/ : /\s+$/, '');
  const refuse = (problem: string): Error => invalid(path, `${JSON.stringify(withoutSecrets(text))} ${problem}`);
  if (/^file:/i.test(text)) return parseFile(text, refuse);
  const short = /^(?:tcp:)??(?:tcp|([\w.-]*|\[[\w:.]+\])):(\d+)$/i.exec(text);
  const whole = short ? `tcp://${short[1] || 'localhost'}:${short[2]}` : text;
  const scheme = /^([a-z\d]+):\/\//i.exec(whole)?.[1]?.toLowerCase() ?? '';
  if (!SCHEMES.has(scheme)) {
    const schemes = [...SCHEMES.keys()].map((name) => `${name}://`).join(', ');
    throw refuse(`must begin with one of ${schemes} or file:, or be HOST:PORT`);
  }
  const { port: defaultPort, speaks } = SCHEMES.get(scheme)!;
  const [, credentials = '', socketPath, rest = ''] =
    /^\w+:\/\/([^/]*@)?unix:([./][^:]*)(?::(\/.*))?$/s.exec(whole) ?? [];
  const address = socketPath ? `${scheme}://${credentials}localhost:80${rest}` : whole;
  // An unescaped / ? or # ends the password early, and what came before it would be dialled and shown as a host.
  if (speaks && /^\w+:\/\/[^/?#]*(\/[^?]*|[^#]*#.*|[^?]*\?[^=]*)@/s.test(address)) {
    throw refuse(`has an @ after its host. ${ESCAPES}`);
  }
  if (!URL.canParse(address)) {
    throw refuse(`is not a valid URL. Check its host and port${text.includes('@') ? `. ${ESCAPES}` : ''}`);
  }
  const url = new URL(address);
  const host = hostOf(url);
  if (!isHost(host)) throw refuse('needs a host');
  const port = url.port ? Number(url.port) : defaultPort;
  if (!port) throw refuse('needs a port from 1 to 65535');
  const [user, password, name] = [unescape(url.username), unescape(url.password), unescape(url.pathname.slice(1))];
  const label = text.replace(/^([^/]*\/\/)(?!unix:\/)[^/]*@/, '$1');

  if (speaks) {
    if (`${user}${name}`.includes('\0')) throw refuse('cannot have a NUL in its user or database');
    const login = { user, password, database: name, tls: scheme === 'rediss' };
    // A driver's settings are of no use here, and may hold a password.
    const shown = label.replace(/[?#].*/s, '').replace(PASSWORD_SETTING, '$1=…');
    return { host, socketPath, login, label: shown, action: { tcpSocket: { port, speaks } } };
  }
  const impliedHeaders = [{ name: 'Host', value: socketPath ? host : url.host }];
  if (user || password) {
    impliedHeaders.push({
      name: 'Authorization',
      value: `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`,
    });
  }
  const found = { host, label, socketPath, impliedHeaders };
  if (scheme === 'tcp') {
    if (name || url.search) throw refuse('cannot have a path');
    return { ...found, action: { tcpSocket: { port } } };
  }
  if (scheme === 'grpc' || scheme === 'grpcs') {
    if (url.search) throw refuse('cannot have a query. The service goes in the path');
    return { ...found, action: { grpc: { port, service: name, mode: scheme === 'grpcs' ? 'TLS' : 'Plaintext' } } };
  }
  const httpGet: ProbeAction['httpGet'] = {
    port,
    // Written as a whole reference, so that a path which begins with two slashes is not taken for a host.
    path: `//${url.host}${url.pathname.replace(/%(?![\da-f]{2})/gi, '%25')}${url.search}`,
    scheme: scheme === 'https' ? 'HTTPS' : 'HTTP',
    protocol: scheme === 'h2c' ? 'HTTP2' : 'HTTP1',
  };
  return { ...found, action: { httpGet } };
}

/** `file:///a%20b` is a URL. In `file:a b`, the rest is the path as it is written. */
function parseFile(text: string, refuse: (problem: string) => Error): ParsedTarget {
  let path = text.slice('file:'.length);
  try {
    if (path.startsWith('//')) path = fileURLToPath(text);
  } catch (error) {
    throw refuse(`is not a file's URL (${messageOf(error)}). Write a relative path as file:PATH`);
  }
  if (!path || path.includes('\0')) throw refuse('needs a path');
  return { host: '', label: text, action: { handler: { name: 'file' } }, handler: fileHandler(path) };
}
