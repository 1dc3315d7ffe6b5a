import { unescape } from 'node:querystring';
import type { HttpGetAction, ProbeAction } from '@podwright/contracts';
import { hostOf, isHost } from '../wire/request';
import { invalid } from './shape';

const DEFAULT_PORTS = new Map([
  ['http', 80],
  ['https', 443],
  ['h2c', 80],
  ['tcp', undefined],
  ['grpc', undefined],
  ['grpcs', 443],
]);

export interface UrlTarget {
  action: ProbeAction;
  host: string;
  socketPath?: string;
  /** `Host` as the URL spells it, and `Authorization` from its user name and password. */
  impliedHeaders?: HttpGetAction['httpHeaders'];
}

/** A URL for showing to people. */
export function withoutCredentials(url: string): string {
  return url.replace(/^([^/]*\/\/)?(?!unix:\/)[^/]*@/, '$1');
}

/** Reads a target's URL. A Unix socket is written `http://unix:/run/app.sock:/healthz`. `path` names it in errors. */
export function parseUrl(text: string, path: string): UrlTarget {
  const refuse = (problem: string): Error => invalid(path, `${JSON.stringify(withoutCredentials(text))} ${problem}`);
  const scheme = /^([a-z\d]+):\/\//i.exec(text)?.[1]?.toLowerCase() ?? '';
  if (!DEFAULT_PORTS.has(scheme)) {
    throw refuse(`must begin with one of ${[...DEFAULT_PORTS.keys()].map((name) => `${name}://`).join(', ')}`);
  }
  const [, socketPath, rest = ''] = /^\w+:\/\/unix:([./][^:]*)(?::(\/.*))?$/s.exec(text) ?? [];
  const address = socketPath ? `${scheme}://localhost:80${rest}` : text;
  if (!URL.canParse(address)) throw refuse('is not a valid URL. Check its host and port');
  const url = new URL(address);
  const host = hostOf(url);
  if (!isHost(host)) throw refuse('needs a host');
  const port = url.port ? Number(url.port) : DEFAULT_PORTS.get(scheme);
  if (!port) throw refuse('needs a port from 1 to 65535');

  const impliedHeaders = [{ name: 'Host', value: socketPath ? host : url.host }];
  if (url.username || url.password) {
    const credentials = Buffer.from(`${unescape(url.username)}:${unescape(url.password)}`);
    impliedHeaders.push({ name: 'Authorization', value: `Basic ${credentials.toString('base64')}` });
  }
  const found = { host, socketPath, impliedHeaders };
  if (scheme === 'tcp') {
    if (url.pathname.length > 1 || url.search) throw refuse('cannot have a path');
    return { ...found, action: { tcpSocket: { port } } };
  }
  if (scheme === 'grpc' || scheme === 'grpcs') {
    if (url.search) throw refuse('cannot have a query. The service goes in the path');
    const service = unescape(url.pathname.slice(1));
    return { ...found, action: { grpc: { port, service, mode: scheme === 'grpcs' ? 'TLS' : 'Plaintext' } } };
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
