// The helper pod runs the text of `startRelay`, so it may refer to nothing outside itself but types.
import type { RemoteInfo } from 'node:dgram';
import type { AddressInfo, Socket } from 'node:net';
import type { Address } from '@podwright/contracts';
import type { Protocol } from './service';

/** The datagrams between one client and one target. */
export interface Flow {
  send(datagram: Buffer): void;
  close(): void;
}

export interface Transport {
  connect(target: Address): Socket;
  openFlow(target: Address, onReply: (datagram: Buffer) => void): Flow;
}

export interface RelayOptions extends Address {
  protocol: Protocol;
  /** Asked for each connection and datagram. */
  route: () => { targets: Address[]; sticky: boolean; transport?: Transport };
}

export interface Relay {
  port: number;
  /** Takes no more clients. Connections that are open go on, unless `drop` is set. */
  close(options?: { drop: boolean }): void;
}

/** Listens on one port, and hands its clients to the targets in turn. */
export async function startRelay({ host, port, protocol, route }: RelayOptions): Promise<Relay> {
  const net = process.getBuiltinModule('node:net');
  const dgram = process.getBuiltinModule('node:dgram');
  const events = process.getBuiltinModule('node:events');
  const MAX_FLOWS = 1024;
  const FLOW_IDLE_MS = 60_000;

  const direct: Transport = {
    connect: (target) => net.connect({ ...target, allowHalfOpen: true, noDelay: true }),
    openFlow(target, onReply) {
      const socket = dgram.createSocket('udp4', onReply).on('error', () => {});
      return { send: (datagram) => socket.send(datagram, target.port, target.host), close: () => socket.close() };
    },
  };

  let turn = 0;
  function choose({ targets, sticky }: ReturnType<typeof route>, client: string = ''): Address | undefined {
    const index = sticky ? client.split('.').reduce((sum, part) => sum + Number(part), 0) : turn++;
    return targets[index % targets.length];
  }

  async function relayTcp(): Promise<Relay> {
    const clients = new Set<Socket>();
    const reset = (socket: Socket): unknown => (socket.connecting ? socket.destroy() : socket.resetAndDestroy());
    const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
      const current = route();
      const target = choose(current, client.remoteAddress);
      client.on('error', () => {});
      if (!target) return void reset(client);
      const upstream = (current.transport ?? direct).connect(target);
      clients.add(client);
      // What the target said before it hung up is still the client's to read.
      upstream.on('error', () => (upstream.bytesRead > 0 ? client.end().resume() : reset(client)));
      client.on('close', () => {
        clients.delete(client);
        if (!client.readableEnded || !upstream.readableEnded) upstream.destroy();
      });
      client.pipe(upstream).pipe(client);
    });
    await events.once(server.listen({ host, port }), 'listening');
    server.on('error', () => {});
    return {
      port: (server.address() as AddressInfo).port,
      close(options) {
        server.close();
        if (options?.drop) for (const client of clients) client.destroy();
      },
    };
  }

  async function relayUdp(): Promise<Relay> {
    const flows = new Map<string, { flow: Flow; target: Address; timer: NodeJS.Timeout }>();
    const end = (key: string): void => {
      clearTimeout(flows.get(key)?.timer);
      flows.get(key)?.flow.close();
      flows.delete(key);
    };
    const server = dgram.createSocket('udp4', (datagram: Buffer, client: RemoteInfo) => {
      const key = `${client.address}:${client.port}`;
      const current = route();
      const last = flows.get(key)?.target;
      if (!current.targets.some((each) => each.host === last?.host && each.port === last.port)) {
        end(key);
        const target = choose(current, client.address);
        if (!target) return;
        if (flows.size >= MAX_FLOWS) end(flows.keys().next().value!);
        const timer = setTimeout(end, FLOW_IDLE_MS, key);
        const flow = (current.transport ?? direct).openFlow(target, (reply) => {
          if (flows.get(key)?.timer !== timer) return;
          timer.refresh();
          server.send(reply, client.port, client.address);
        });
        flows.set(key, { flow, target, timer });
      }
      flows.get(key)!.timer.refresh();
      flows.get(key)!.flow.send(datagram);
    });
    await events.once(server.bind(port, host), 'listening').catch((error: unknown) => {
      server.close();
      throw error;
    });
    server.on('error', () => {});
    return {
      port: server.address().port,
      close() {
        for (const key of flows.keys()) end(key);
        server.close();
      },
    };
  }

  return protocol === 'TCP' ? relayTcp() : relayUdp();
}
