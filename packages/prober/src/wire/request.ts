import type { Address, HttpGetAction } from '@podwright/contracts';
import { formatAddress } from './dial';
import { ProbeError } from './probe-error';

/** The release of Kubernetes whose probes these pass for. */
export const KUBE_VERSION = '1.35';

/** The most that is read of a body, or of a command's output. */
export const MAX_OUTPUT_BYTES = 10_240;

/** Cuts a text to `MAX_OUTPUT_BYTES`. */
export function capped(output: string = ''): string {
  if (output.length * 3 <= MAX_OUTPUT_BYTES || Buffer.byteLength(output) <= MAX_OUTPUT_BYTES) return output;
  return Buffer.from(output.slice(0, MAX_OUTPUT_BYTES)).toString('utf8', 0, MAX_OUTPUT_BYTES);
}

export type Header = [name: string, value: string];

/** It has no body. `path`, `authority` and `headers` are safe to send, and hold one byte in each character. */
export interface Request extends Address {
  method: string;
  secure: boolean;
  path: string;
  /** The `Host` header. */
  authority: string;
  headers: Header[];
}

export interface ReplyHead {
  status: number;
  location?: string;
  /** With their names in lower case, if `keepsHeaders` asked for them. */
  headers?: Header[];
}

export interface Reply extends ReplyHead {
  body: string;
  /** How many bytes were read, if the body may have had more. */
  truncated?: number;
  /** Why the body could not be read to its end. */
  broken?: ProbeError;
}

export interface ReadOptions {
  /** The most to read of the body. Called once, when the final status and its headers have come. 0 ends the exchange. */
  bodyBytes(head: ReplyHead, bodySoFar: () => string): number;
  keepsHeaders?: boolean;
}

export const isHeaderName = (name: string): boolean => /^[\w!#$%&'*+.^`|~-]+$/.test(name);
export const isHeaderValue = (value: string): boolean => !/[^\t\x20-\x7e\x80-\uffff]/.test(value);
export const isMethod = (method: string): boolean => /^(?!connect$)[a-z][a-z-]*$/i.test(method);
export const isHost = (host: string): boolean => /^[\w.:%-]+$/.test(host);

// These describe a request's body, and there is none.
const UNSENT = new Set(['host', 'content-length', 'transfer-encoding', 'trailer']);

/** Throws a `ProbeError` for a host or header that cannot be sent as the text that it is. */
export function buildRequest(
  action: HttpGetAction & { method?: string },
  address: Address,
  userAgent: string,
): Request {
  if (!isHost(address.host)) throw new ProbeError('dns', `invalid host ${JSON.stringify(address.host)}`);
  const method = action.method?.toUpperCase() ?? 'GET';
  if (!isMethod(method)) throw new ProbeError('protocol', `invalid method ${JSON.stringify(method)}`);
  const given = (action.httpHeaders ?? []).map(({ name, value = '' }): Header => {
    if (!isHeaderName(name)) throw new ProbeError('protocol', `invalid header field name ${JSON.stringify(name)}`);
    if (!isHeaderValue(value)) throw new ProbeError('protocol', `invalid header field value for "${name}"`);
    // As UTF-8: cut to its low byte, a character such as U+010A would be a line feed.
    return [name, Buffer.from(value.trim()).toString('latin1')];
  });
  const valueOf = (wanted: string): string | undefined => given.find(([name]) => name.toLowerCase() === wanted)?.[1];

  const headers = given.filter(
    ([name, value]) => !UNSENT.has(name.toLowerCase()) && (value !== '' || !/^(accept|user-agent)$/i.test(name)),
  );
  if (valueOf('accept') === undefined) headers.unshift(['Accept', '*/*']);
  if (valueOf('user-agent') === undefined) headers.unshift(['User-Agent', userAgent]);
  return {
    ...address,
    method,
    secure: action.scheme === 'HTTPS',
    path: requestPath(action.path ?? '/'),
    authority: valueOf('host') || formatAddress(address),
    headers,
  };
}

/** Reads `path` as a URL reference, of which the path and query count. One that does not parse is all path. */
function requestPath(path: string): string {
  const parses = !/^[^?#]*%(?![\da-f]{2})|[^\x20-\x7e\x80-\uffff]/i.test(path);
  const escaped = parses
    ? path.replace(/^([a-z][a-z\d+.-]*:)?\/\/(?!\/)[^/?#]*|#.*/gis, '').replace(/[^\x21-\x7e]+/g, percentEncode)
    : path.replace(/[^\x21-\x7e]+|[%?#]/g, percentEncode);
  return escaped.startsWith('/') ? escaped : `/${escaped}`;
}

function percentEncode(text: string): string {
  return Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&');
}

export function urlOf(request: Request): string {
  return `${request.secure ? 'https' : 'http'}://${formatAddress(request)}${request.path}`;
}

/** The host of a URL as it is dialled: an IPv6 address loses its brackets. */
export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, '');

/** The request that a reply leads to, if it is a redirect to the same host. Throws a `ProbeError` if it leads nowhere. */
export function localRedirect(from: Request, { status, location }: ReplyHead): Request | undefined {
  if (!location || ![301, 302, 303, 307, 308].includes(status)) return undefined;
  const reference = Buffer.from(location, 'latin1').toString();
  const base = urlOf({ ...from, host: from.host.replace(/%.*/, '') });
  if (!URL.canParse(reference, base)) throw new ProbeError('protocol', 'failed to parse the Location header');
  const url = new URL(reference, base);
  if (url.hostname !== new URL(base).hostname) return undefined;
  if (!/^https?:$/.test(url.protocol))
    throw new ProbeError('protocol', `unsupported protocol scheme "${url.protocol}"`);
  const secure = url.protocol === 'https:';
  return {
    ...from,
    method: status >= 307 || from.method === 'HEAD' ? from.method : 'GET',
    secure,
    port: Number(url.port || (secure ? 443 : 80)),
    path: url.pathname + url.search,
    authority: URL.canParse(reference) || reference.startsWith('//') ? url.host : from.authority,
  };
}
