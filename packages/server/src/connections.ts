import { createServer, type Server, type Socket } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import type { Cancel, Clock } from '@podwright/contracts';

/** For each port: the connections that have not yet made an authorized request, and how long each has to make one. */
export const MAX_UNAUTHORIZED = 512;
export const AUTHORIZE_WITHIN_MS = 30_000;

export interface ConnectionLimit {
  add(socket: Socket): void;
  /** Lifts the bounds from a connection. It takes the TCP socket, or the TLS socket on top of it. */
  authorized(socket: Socket): void;
}

const keyOf = ({ localAddress, remoteAddress, remotePort }: Socket): string =>
  `${localAddress} ${remoteAddress} ${remotePort}`;

/**
 * Bounds the descriptors that unknown callers hold. A new connection is never refused, since it may be the API
 * server's: the oldest one of the address that has the most is closed instead.
 */
export function limitUnauthorized(clock: Clock, max: number = MAX_UNAUTHORIZED): ConnectionLimit {
  const pending = new Map<string, Cancel>();
  const byAddress = new Map<string, Set<Socket>>();

  function closeOldestOfBusiest(): void {
    const [oldest] = [...byAddress.values()].reduce((most, each) => (each.size > most.size ? each : most));
    const key = keyOf(oldest!);
    oldest!.destroy();
    pending.get(key)?.();
  }

  return {
    add(socket) {
      const { remoteAddress } = socket;
      if (!remoteAddress) return void socket.destroy();
      const key = keyOf(socket);
      pending.get(key)?.();
      const siblings = byAddress.get(remoteAddress) ?? new Set();
      const cancelTimer = clock.after(AUTHORIZE_WITHIN_MS, () => socket.destroy());
      const forget = (): void => {
        if (!siblings.delete(socket)) return;
        if (siblings.size === 0) byAddress.delete(remoteAddress);
        pending.delete(key);
        cancelTimer();
      };
      byAddress.set(remoteAddress, siblings.add(socket));
      pending.set(key, forget);
      socket.once('close', forget);
      if (pending.size > max) closeOldestOfBusiest();
    },
    authorized: (socket) => pending.get(keyOf(socket))?.(),
  };
}

/**
 * Listens in a TLS server's place, and hands it one ClientHello in each turn of the event loop. A handshake signs on the
 * main thread, so hundreds in one turn would hold up probes. Addresses take turns, so one cannot delay the others.
 */
export function paceHandshakes(tls: Pick<Server, 'emit'>, beforeEach?: () => Promise<void>): Server {
  const waiting = new Map<string | undefined, Socket[]>();
  let isHandingOver = false;

  async function handOverAll(): Promise<void> {
    isHandingOver = true;
    // An address that is set again comes up again, after the others.
    for (const [address, sockets] of waiting) {
      const socket = sockets.shift()!;
      waiting.delete(address);
      if (sockets.length > 0) waiting.set(address, sockets);
      if (socket.destroyed) continue;
      await beforeEach?.();
      await setImmediate();
      if (!socket.destroyed) tls.emit('connection', socket);
    }
    isHandingOver = false;
  }

  return createServer({ noDelay: true }, (socket) => {
    const { remoteAddress } = socket;
    socket.on('error', () => socket.destroy());
    socket.once('readable', () => {
      if (socket.readableLength === 0) return void socket.destroy();
      waiting.set(remoteAddress, [...(waiting.get(remoteAddress) ?? []), socket]);
      if (!isHandingOver) void handOverAll();
    });
  });
}
