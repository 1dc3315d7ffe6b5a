import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo, Server, Socket } from 'node:net';
import { hasCode, messageOf, PodwrightError, type PluginHost } from '@podwright/contracts';
import { plainExchange, upgradeExchange } from './exchange';
import type { KubeletServer, KubeletServerOptions } from './options';
import { createHandler, serveHealth } from './routes';
import { createTlsServer } from './tls/tls-server';

/** As long as Go's clients keep an idle connection, so that they and not the server give it up. */
const KEEP_ALIVE_MS = 95_000;

/** The kubelet's HTTP API, for the pods and the runtime of the agent that it is plugged into. */
export function kubeletServer(options: KubeletServerOptions): KubeletServer {
  const servers: Server[] = [];
  const sockets = new Set<Socket>();
  const ports: ReturnType<KubeletServer['ports']> = {};

  async function listen(
    { log }: PluginHost,
    server: Server,
    address: string | undefined,
    port: number,
  ): Promise<number> {
    servers.push(server);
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
    const handle = createHandler(host, options);
    const api = await createTlsServer(host, options.tls ?? {}, options.authentication.clientCaFile);
    api.keepAliveTimeout = KEEP_ALIVE_MS;
    api.on('request', (request: IncomingMessage, response: ServerResponse) => handle(plainExchange(request, response)));
    api.on('upgrade', (request: IncomingMessage, _socket, head: Buffer) => handle(upgradeExchange(request, head)));
    ports.https = await listen(host, api, options.address, options.port ?? 10250);
    if (!options.healthz) return;
    const health = createServer((request, response) => serveHealth(plainExchange(request, response)));
    ports.healthz = await listen(host, health, options.healthz.host, options.healthz.port);
  }

  async function stop(): Promise<void> {
    const closed = servers.splice(0).map((server) => new Promise((resolve) => server.close(resolve)));
    for (const socket of sockets) socket.destroy();
    await Promise.all(closed);
  }

  return {
    name: 'kubelet-server',
    ports: () => ({ ...ports }),
    start: (host) =>
      start(host).catch(async (error: unknown) => {
        await stop();
        throw error;
      }),
    stop,
  };
}
