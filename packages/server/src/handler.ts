import type { IncomingMessage, ServerResponse } from 'node:http';
import {
  messageOf,
  type PluginHost,
  type Reply,
  type Route,
  type RouteContext,
  type Routes,
} from '@podwright/contracts';
import { createAuthenticator } from './access/authenticate';
import { createAuthorizer } from './access/authorize';
import { pathOf, PROMETHEUS_TEXT, queryOf, send, sendError, statusOf, upgradeOf } from './http';
import type { KubeletServerOptions } from './options';
import { createRouter } from './router';

export const NOT_FOUND: Reply = { status: 404, body: '404 page not found' };

export interface HandlerOptions extends Pick<KubeletServerOptions, 'authentication' | 'authorization'> {
  routes: Routes;
  onAuthorized: (request: IncomingMessage) => void;
}

/** Every request is authenticated, then authorized, and only then routed. */
export function createHandler(
  host: PluginHost,
  options: HandlerOptions,
): (request: IncomingMessage, response: ServerResponse) => void {
  const authenticate = createAuthenticator(host, options.authentication);
  const authorize = createAuthorizer(host, options.authorization);
  const findRoute = createRouter(options.routes);

  async function handle(request: IncomingMessage, response: ServerResponse, signal: AbortSignal): Promise<void> {
    const { method = '' } = request;
    const path = pathOf(request);
    const user = await authenticate(request);
    if (!user) return send(response, { status: 401, body: 'Unauthorized' });
    await authorize(user, method, path[0] ?? '');
    options.onAuthorized(request);

    const match = findRoute(method, path);
    if (!match.route) {
      const headers = { Allow: match.allowed.join(', ') };
      return send(response, headers.Allow ? { status: 405, headers, body: 'Method not allowed' } : NOT_FOUND);
    }
    try {
      await runRoute(match.route, {
        request,
        response,
        params: match.params,
        query: queryOf(request),
        user,
        host,
        signal,
      });
    } catch (error) {
      if (!signal.aborted && statusOf(error) === 500) {
        host.log.warn('A route failed', { method, path: `/${path.join('/')}`, error: messageOf(error) });
      }
      throw error;
    }
  }

  return (request, response) => {
    const closed = new AbortController();
    response.once('close', () => closed.abort());
    // Unheard, a route's write after the end would end the process.
    response.on('error', () => {});
    handle(request, response, closed.signal).catch((error: unknown) => {
      if (closed.signal.aborted) return;
      host.log.debug('A request failed', { path: pathOf(request).join('/'), error: messageOf(error) });
      sendError(response, error);
    });
  };
}

async function runRoute(route: Route, context: RouteContext): Promise<void> {
  const { request, response, signal } = context;
  const upgrade = upgradeOf(request);
  const writtenBefore = upgrade?.bytesWritten;
  const reply = await route(context);
  if (signal.aborted) return;
  if (response.headersSent) return void response.end();
  // The route has switched protocols, and the connection is its own.
  if (upgrade?.bytesWritten !== writtenBefore) return;

  if (typeof reply === 'string') {
    send(response, { body: reply, headers: pathOf(request)[0] === 'metrics' ? PROMETHEUS_TEXT : {} });
  } else if (reply === undefined || reply === null) {
    send(response, { status: response.statusCode === 200 ? 204 : response.statusCode });
  } else if (isReply(reply)) send(response, reply);
  else throw new Error('A route returns a string, nothing, or { status, headers, body, json }. Put data under json.');
}

const isReply = (value: unknown): boolean =>
  typeof value === 'object' &&
  !Array.isArray(value) &&
  Object.keys(value!).every((key) => /^(status|headers|body|json)$/.test(key));
