import type { Socket } from 'node:net';
import { PodwrightError, type Clock, type PluginHost } from '@podwright/contracts';
import type { Exchange } from '../exchange';
import { readStreamCall } from './stream-call';

/** A caller who has asked for another protocol, and has not been answered yet. */
export interface Upgrade extends Exchange {
  upgrade: Socket;
  clock: Clock;
}

const FOUR_HOURS_MS = 4 * 3_600_000;

/** Exec, attach and port-forward. It rejects only while the caller can still be given an HTTP status. */
export async function serveStream(host: PluginHost, exchange: Exchange, idleMs: number = FOUR_HOURS_MS): Promise<void> {
  const { clock, runtime } = host;
  const call = readStreamCall(host.pods, exchange);
  const { streams } = runtime;
  if (!streams) throw new PodwrightError('unsupported', `this runtime cannot serve ${call.kind}`);
  const protocol = exchange.request.headers.upgrade?.toLowerCase();
  if (!exchange.upgrade || (protocol !== 'spdy/3.1' && protocol !== 'websocket')) {
    throw new PodwrightError('invalid-argument', 'Upgrade request required: ask for SPDY/3.1 or websocket');
  }
  exchange.signal.throwIfAborted();
  if (idleMs > 0) closeWhenIdle(exchange.upgrade, clock, idleMs);
  const upgrade = { ...exchange, upgrade: exchange.upgrade, clock };

  if (streams.kind === 'proxied') return (await import('./proxy')).proxyStream(streams, call, upgrade);
  if (protocol === 'websocket') return (await import('./websocket/serve')).serveWebSocket(streams, call, upgrade);
  return (await import('./spdy/serve')).serveSpdy(streams, call, upgrade);
}

/** Looks at the byte counts now and then, which costs a busy stream nothing. */
function closeWhenIdle(socket: Socket, clock: Clock, idleMs: number): void {
  const LOOKS = 8;
  let bytes = -1;
  let quietLooks = 0;
  const look = (): void => {
    const now = socket.bytesRead + socket.bytesWritten;
    quietLooks = now === bytes ? quietLooks + 1 : 0;
    bytes = now;
    if (quietLooks === LOOKS) socket.destroy();
    else cancel = clock.after(idleMs / LOOKS, look);
  };
  let cancel = clock.after(0, look);
  socket.once('close', () => cancel());
}
