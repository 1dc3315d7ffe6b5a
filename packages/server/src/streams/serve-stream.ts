import type { Socket } from 'node:net';
import { PodwrightError, type Clock, type RouteContext } from '@podwright/contracts';
import { pathOf, upgradeOf } from '../http';
import { readStreamCall } from './stream-call';

const FOUR_HOURS_MS = 4 * 3_600_000;

/** Exec, attach and port-forward. It rejects only while the caller can still be given an HTTP status. */
export async function serveStream(context: RouteContext, idleMs: number = FOUR_HOURS_MS): Promise<void> {
  const { host, request, response, query, signal } = context;
  const { clock, runtime } = host;
  const call = readStreamCall(host.pods, pathOf(request), query);
  const { streams } = runtime;
  if (!streams) throw new PodwrightError('unsupported', `this runtime cannot serve ${call.kind}`);
  const socket = upgradeOf(request);
  const protocol = request.headers.upgrade?.toLowerCase();
  if (!socket || (protocol !== 'spdy/3.1' && protocol !== 'websocket')) {
    throw new PodwrightError('invalid-argument', 'Upgrade request required: ask for SPDY/3.1 or websocket');
  }
  signal.throwIfAborted();
  if (idleMs > 0) closeWhenIdle(socket, clock, idleMs);
  const upgrade = { request, response, signal, upgrade: socket, clock };

  if (streams.kind === 'proxied') return (await import('./proxy')).proxyStream(streams, call, upgrade);
  if (protocol === 'websocket') return (await import('./websocket/serve')).serveWebSocket(streams, call, upgrade);
  return (await import('./spdy/serve')).serveSpdy(streams, call, upgrade);
}

/** Compares the byte counts now and then, which costs a busy stream nothing. */
function closeWhenIdle(socket: Socket, clock: Clock, idleMs: number): void {
  const CHECKS = 8;
  let bytes = -1;
  let idleChecks = 0;
  const check = (): void => {
    const now = socket.bytesRead + socket.bytesWritten;
    idleChecks = now === bytes ? idleChecks + 1 : 0;
    bytes = now;
    if (idleChecks === CHECKS) socket.destroy();
    else cancel = clock.after(idleMs / CHECKS, check);
  };
  let cancel = clock.after(0, check);
  socket.once('close', () => cancel());
}
