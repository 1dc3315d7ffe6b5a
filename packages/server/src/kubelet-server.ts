import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo, Server, Socket } from 'node:net';
import { hasCode, messageOf, PodwrightError, SERVING_CERTIFICATE, type PluginHost } from '@podwright/contracts';
import { limitUnauthorized, paceHandshakes, type ConnectionLimit } from './connections';
import { createHandler, NOT_FOUND } from './handler';
import { pathOf, responseForUpgrade, send } from './http';
import type { KubeletServer, KubeletServerOptions } from './options';
import { kubeletRoutes, metricsRoutes } from './routes';
import { createTlsServer } from './tls/tls-server';

/** As long as Go's clients keep an idle connection, so that they and not the server give it up. */
const KEEP_ALIVE_MS = 95_000;

/** The kubelet's HTTP API, for the pods and the runtime of the agent that it is plugged into. */
export function kubeletServer(options: KubeletServerOptions): KubeletServer {
  const routes = kubeletRoutes(options);
  const servers: Server[] = [];
  const sockets = new Set<Socket>();
  const ports: ReturnType<KubeletServer['ports']> = {};

  async function listen(
    { log }: PluginHost,
    server: Server,
    limit: ConnectionLimit,
    address: string | undefined,
    port: number,
  ): Promise<number> {
    servers.push(server);
    server.on('connection', (socket) => limit.add(socket));
    server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
    try {
      // To the kubelet, 0.0.0.0 means every address of either family.
      await once(server.listen({ host: address === '0.0.0.0' ? undefined : address, port }), 'listening');
    } catch (cause) {
      const where = `Cannot listen on ${address ?? '0.0.0.0'}:${port}`;
      throw hasCode(cause, 'EADDRINUSE')
        ? new PodwrightError(
            'conflict',
            `${where}: it is in use. Stop the kubelet or agent that has it, or choose another port.`,
            { cause },
          )
        : new PodwrightError('invalid-config', `${where}: ${messageOf(cause)}. Choose another address or port.`, {
            cause,
          });
    }
    server.on('error', (error) => log.warn('Could not accept a connection', { error: error.message }));
    return (server.address() as AddressInfo).port;
  }

  async function start(host: PluginHost): Promise<void> {
    const limit = limitUnauthorized(host.clock);
    const handle = createHandler(host, {
      ...options,
      // The host's include its own, unless a builder has wrapped them.
      routes: { ...routes, ...host.routes, ...metricsRoutes(options) },
      onAuthorized: ({ socket }) => limit.authorized(socket),
    });
    const { server: api, refresh } = await createTlsServer(
      host,
      options.tls ?? {},
      options.authentication.clientCaFile,
    );
    api.keepAliveTimeout = KEEP_ALIVE_MS;
    api.on('request', handle);
    api.on('upgrade', (request: IncomingMessage, _socket, head: Buffer) =>
      handle(request, responseForUpgrade(request, head)),
    );
    ports.https = await listen(host, paceHandshakes(api, refresh), limit, options.address, options.port ?? 10250);
    if (!options.healthz) return;
    ports.healthz = await listen(
      host,
      createServer(serveHealth),
      limitUnauthorized(host.clock),
      options.healthz.host,
      options.healthz.port,
    );
  }

  async function stop(): Promise<void> {
    const closed = servers.splice(0).map((server) => new Promise((resolve) => server.close(resolve)));
    for (const socket of sockets) socket.destroy();
    await Promise.all(closed);
  }

  return {
    name: 'kubelet-server',
    routes,
    wants: [SERVING_CERTIFICATE],
    ownMembers: ['ports'],
    ports: () => ({ ...ports }),
    start: (host) =>
      start(host).catch(async (error: unknown) => {
        await stop();
        throw error;
      }),
    stop,
  };
}

/** Nobody is authorized on this port, so each connection is closed before its time would run out. */
function serveHealth(request: IncomingMessage, response: ServerResponse): void {
  response.shouldKeepAlive = false;
  send(response, /^healthz(\/ping)?$/.test(pathOf(request).join('/')) ? { body: 'ok' } : NOT_FOUND);
}
