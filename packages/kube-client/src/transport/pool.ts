import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import { onAbort, withDeadline } from '@podwright/contracts';
import type { Scope } from '../scope';
import { createHttp1Channel, createHttp2Channel, type Channel, type Incoming, type Outgoing } from './channel';
import { dial, type Route } from './dial';

const DIAL_TIMEOUT_MS = 10_000;

export interface Pool {
  /** A new route, as after a rotated certificate, gets new connections. Requests on the old ones run to their end. */
  send(route: Route, outgoing: Outgoing): Promise<Incoming>;
  /** Drops the connections that have silently died. */
  verify(): void;
}

/** Requests and watches share one HTTP/2 connection, and get another only when that one is full. */
export function createPool({ clock, signal }: Scope): Pool {
  const channels = new Map<Channel, Route>();
  const opening = new Map<Route, Promise<void>>();
  onAbort(signal, () => channels.forEach((_, channel) => channel.destroy()));

  const connect = (route: Route, ...protocols: string[]): Promise<Socket> =>
    withDeadline({ clock, signal, ms: DIAL_TIMEOUT_MS, what: `Connecting to ${route.server.host}` }, (signal) =>
      dial(route, protocols, signal),
    );

  async function open(route: Route): Promise<void> {
    const socket = await connect(route, 'h2', 'http/1.1');
    const channel =
      socket instanceof TLSSocket && socket.alpnProtocol === 'h2'
        ? createHttp2Channel(route.server, socket, clock)
        : createHttp1Channel(route.server, socket, () => connect(route, 'http/1.1'));
    for (const [other, itsRoute] of channels) {
      if (itsRoute !== route) other.retire();
      if (other.state() === 'closed') channels.delete(other);
    }
    channels.set(channel, route);
    if (signal.aborted) channel.destroy();
  }

  return {
    async send(route, outgoing) {
      for (;;) {
        outgoing.signal.throwIfAborted();
        for (const [channel, itsRoute] of channels) {
          if (itsRoute === route && channel.state() === 'free') return channel.send(outgoing);
        }
        const opened = opening.get(route) ?? open(route).finally(() => opening.delete(route));
        opening.set(route, opened);
        await opened;
      }
    },
    verify: () => channels.forEach((_, channel) => channel.verify()),
  };
}
