import { once } from 'node:events';
import type { Route, Routes } from '@podwright/contracts';
import { PROMETHEUS_TEXT } from './http';
import { serveLogs } from './logs/serve-logs';
import type { KubeletServerOptions } from './options';

/** The routes that every kubelet has. */
export function kubeletRoutes({ debuggingHandlers = true, streamIdleMs }: KubeletServerOptions): Routes {
  const debugging = (route: Route): Route =>
    debuggingHandlers ? route : () => ({ status: 405, body: 'Debug endpoints are disabled.' });
  const stream = debugging(async (context) => {
    const { serveStream } = await import('./streams/serve-stream');
    await serveStream(context, streamIdleMs);
    if (!context.signal.aborted) await once(context.signal, 'abort');
  });

  return {
    // An agent that can answer is alive. Whether its runtime is, the Node's `Ready` condition says.
    'GET /healthz': () => 'ok',
    'GET /healthz/ping': () => 'ok',
    'GET /pods': ({ host }) => ({
      json: { kind: 'PodList', apiVersion: 'v1', metadata: {}, items: host.pods.list().map(({ pod }) => pod) },
    }),
    'GET /containerLogs/:namespace/:name/:container': debugging(serveLogs),
    'GET /exec/*': stream,
    'POST /exec/*': stream,
    'GET /attach/*': stream,
    'POST /attach/*': stream,
    'GET /portForward/*': stream,
    'POST /portForward/*': stream,
  };
}

/** The `metrics` option, whose paths need not begin with `/metrics`. */
export function metricsRoutes({ metrics = {} }: KubeletServerOptions): Routes {
  const asRoute =
    (format: () => string | Promise<string>): Route =>
    async () => ({ body: await format(), headers: PROMETHEUS_TEXT });
  return Object.fromEntries(Object.entries(metrics).map(([path, format]) => [`GET ${path}`, asRoute(format)]));
}
