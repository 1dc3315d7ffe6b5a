import type { OutgoingHttpHeaders } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import type { Route } from '../transport/dial';

/** Credentials that were read this long ago are read again before the next request. */
export const REREAD_MS = 10_000;
export const PLUGIN_TIMEOUT_MS = 60_000;

export interface Access {
  /** The same object for as long as connections made by it may be kept. */
  route: Route;
  headers: OutgoingHttpHeaders;
}

export interface Credentials {
  current(): Promise<Access>;
  /** Has them read again before the next request. After a refusal, a credential plugin is run again too. */
  invalidate(why: 'changed' | 'unreachable' | 'refused'): void;
}

/** Shares one call of `read` among the requests that overlap it, and keeps the route while it stays equal. */
export function sharedAccess(read: () => Promise<Access>): () => Promise<Access> {
  let pending: Promise<Access> | undefined;
  let route: Route | undefined;
  const comparable = ({ server, proxy, tls }: Route): unknown => [server.href, proxy?.href, tls];

  async function access(): Promise<Access> {
    const next = await read();
    if (!route || !isDeepStrictEqual(comparable(route), comparable(next.route))) route = next.route;
    // As with kubectl, no credential is sent in the clear.
    return { route, headers: route.server.protocol === 'https:' ? next.headers : {} };
  }
  return () => (pending ??= access().finally(() => (pending = undefined)));
}

/** Opens them for the first request, and again for the next if that fails. */
export function deferredCredentials(open: () => Promise<Credentials>): Credentials {
  let opening: Promise<Credentials> | undefined;
  let opened: Credentials | undefined;
  return {
    async current() {
      opened ??= await (opening ??= open().finally(() => (opening = undefined)));
      return opened.current();
    },
    invalidate: (why) => opened?.invalidate(why),
  };
}
