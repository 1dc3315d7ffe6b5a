import { connect, isIP, type LookupFunction, type NetConnectOpts, type Socket } from 'node:net';
import type { SecureContext, TLSSocket } from 'node:tls';
import type { Address } from '@podwright/contracts';
import type { Attempt } from '../scheduling/attempt';
import { ProbeError, toProbeError } from './probe-error';

export type Destination = Address | { path: string };

export interface TlsOptions {
  /** Whether to check the server's certificate. */
  verify?: boolean;
  /** PEM. Takes the place of the authorities that Node trusts. */
  ca?: string | Buffer;
  /** PEM. A client certificate, which needs its `key`. */
  cert?: string | Buffer;
  key?: string | Buffer;
  /** The name to ask for and to expect, in place of the host's. */
  serverName?: string;
}

export function formatAddress({ host, port }: Address): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

export function formatDestination(to: Destination): string {
  return 'path' in to ? to.path : formatAddress(to);
}

/** For `connect`. A name is looked up with the attempt's resolver, for no longer than the attempt lasts. */
export function connectOptions(attempt: Attempt, to: Destination): NetConnectOpts {
  const lookup: LookupFunction = (name, _options, callback) => {
    const { addresses, release } = attempt.resolver(name);
    attempt.defer(release);
    addresses.then(
      (found) => callback(null, found),
      (error: Error) => callback(error, []),
    );
  };
  return { ...to, lookup, autoSelectFamily: true };
}

export function dialError(to: Destination, error: unknown): ProbeError {
  const { reason, message } = toProbeError(error, 'unreachable');
  return new ProbeError(reason, `dial ${'path' in to ? 'unix' : 'tcp'} ${formatDestination(to)}: ${message}`);
}

/** Opens a fresh connection, which is closed with the attempt. Rejects with a `ProbeError`. */
export function dial(attempt: Attempt, to: Destination): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const socket = connect(connectOptions(attempt, to));
    attempt.defer(() => socket.destroy());
    socket.on('connect', () => resolve(socket));
    // It stays on, so that no later error goes unhandled.
    socket.on('error', (error) => reject(dialError(to, error)));
  });
}

const contexts = new WeakMap<TlsOptions, SecureContext>();

/** Made once for each set of options, since parsing certificates costs more than a handshake. Throws if they are bad. */
export function secureContextOf(options: TlsOptions): SecureContext {
  const { ca, cert, key } = options;
  const context = contexts.get(options) ?? process.getBuiltinModule('node:tls').createSecureContext({ ca, cert, key });
  contexts.set(options, context);
  return context;
}

/** Shakes hands over an open connection. Rejects with a `ProbeError`. */
export function secure(
  attempt: Attempt,
  socket: Socket,
  { host, protocols, tls }: { host: string; protocols?: string[]; tls: TlsOptions },
): Promise<TLSSocket> {
  return new Promise((resolve, reject) => {
    const name = tls.serverName ?? host;
    const secured = process.getBuiltinModule('node:tls').connect({
      socket,
      host: name,
      servername: isIP(name) ? undefined : name,
      ALPNProtocols: protocols,
      secureContext: secureContextOf(tls),
      rejectUnauthorized: tls.verify === true,
    });
    attempt.defer(() => secured.destroy());
    secured.on('secureConnect', () => resolve(secured));
    secured.on('error', (error) => reject(toProbeError(error, 'tls')));
  });
}
