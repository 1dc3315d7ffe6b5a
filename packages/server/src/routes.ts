import { messageOf, type PluginHost } from '@podwright/contracts';
import { createAuthenticator } from './access/authenticate';
import { createAuthorizer } from './access/authorize';
import { answer, answerError, type Exchange } from './exchange';
import { serveLogs } from './logs/serve-logs';
import type { KubeletServerOptions } from './options';

interface Route {
  methods: string[];
  /** Whether it reaches into pods. */
  debugging?: boolean;
  serve(exchange: Exchange): void | Promise<void>;
}

const READ = ['GET', 'HEAD'];
const PROMETHEUS_TEXT = 'text/plain; version=0.0.4; charset=utf-8';

/** An agent that can answer is alive. Whether its runtime is, the Node's `Ready` condition says. */
export function serveHealth({ path, response }: Exchange): void {
  if (/^healthz(\/ping)?$/.test(path.join('/'))) answer(response, 200, 'ok');
  else answer(response, 404, '404 page not found');
}

/** The one way in: who is it, may they, and only then what do they want. */
export function createHandler(host: PluginHost, options: KubeletServerOptions): (exchange: Exchange) => void {
  const authenticate = createAuthenticator(host, options.authentication);
  const authorize = createAuthorizer(host, options.authorization);

  async function handle(exchange: Exchange): Promise<void> {
    const { request, response, path } = exchange;
    const method = request.method ?? '';
    const user = await authenticate(request);
    if (!user) return answer(response, 401, 'Unauthorized');
    await authorize(user, method, path[0] ?? '');
    const route = findRoute(host, options, path);
    if (!route) return answer(response, 404, '404 page not found');
    if (route.debugging && options.debuggingHandlers === false)
      return answer(response, 405, 'Debug endpoints are disabled.');
    if (route.methods.includes(method)) return route.serve(exchange);
    answer(response.setHeader('Allow', route.methods.join(', ')), 405, 'Method not allowed');
  }

  return (exchange) =>
    void handle(exchange).catch((error: unknown) => {
      if (exchange.signal.aborted) return;
      host.log.debug('A request failed', { path: exchange.path.join('/'), error: messageOf(error) });
      answerError(exchange.response, error);
    });
}

function findRoute(host: PluginHost, options: KubeletServerOptions, path: string[]): Route | undefined {
  const metrics = options.metrics?.[`/${path.join('/')}`];
  if (metrics)
    return { methods: READ, serve: async ({ response }) => answer(response, 200, await metrics(), PROMETHEUS_TEXT) };
  switch (path[0]) {
    case 'healthz':
      return { methods: READ, serve: serveHealth };
    case 'pods':
      return path.length === 1 ? { methods: READ, serve: (exchange) => servePods(host, exchange) } : undefined;
    case 'containerLogs':
      return path.length === 4
        ? { methods: ['GET'], debugging: true, serve: (exchange) => serveLogs(host, exchange) }
        : undefined;
    case 'exec':
    case 'attach':
    case 'portForward':
      return {
        methods: ['GET', 'POST'],
        debugging: true,
        async serve(exchange) {
          const { serveStream } = await import('./streams/serve-stream');
          await serveStream(host, exchange, options.streamIdleMs);
        },
      };
    default:
      return undefined;
  }
}

function servePods({ pods }: PluginHost, { response }: Exchange): void {
  const list = { kind: 'PodList', apiVersion: 'v1', metadata: {}, items: pods.list().map(({ pod }) => pod) };
  answer(response, 200, JSON.stringify(list), 'application/json');
}
