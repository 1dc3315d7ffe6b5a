import type { Address, HttpGetAction, ProbeTarget } from '@podwright/contracts';
import { resolvePort } from '@podwright/pod-model';
import type { Login } from '../databases/handshake';
import type { Destination, TlsOptions } from '../wire/dial';

/** What a check needs besides its action. */
export interface CheckContext {
  target: ProbeTarget;
  timeoutMs: number;
  tls: TlsOptions;
  /** A Unix socket to dial in place of every address. */
  socketPath?: string;
  /** Sent with a gRPC call. */
  metadata?: HttpGetAction['httpHeaders'];
  login?: Login;
  /** Whether a failure may repeat the headers and body of an HTTP reply. */
  showsReplies?: boolean;
  /** The most that is read of a body that an expectation is about. */
  maxExpectedBytes?: number;
  /** Have gRPC dial again until its time is up, as the kubelet's client does. */
  redial?: boolean;
  /** How much longer than the timeout to wait for `target.exec`, where that can be trusted to keep the time itself. */
  execSlackMs?: number;
}

/** As the kubelet has it: a pod's certificate is rarely for the pod's address. */
export const UNVERIFIED: TlsOptions = { verify: false };

/** The address that an action names. Throws if it names none. */
export function addressOf(action: { host?: string; port: number | string }, target: ProbeTarget): Address {
  const port = resolvePort(action.port, target.ports);
  if (port === undefined) {
    throw new Error(
      `port ${JSON.stringify(action.port)} is neither a declared port's name nor a number from 1 to 65535`,
    );
  }
  const host = action.host || target.addresses[0];
  if (!host) throw new Error('the pod has no address yet');
  return { host, port };
}

export function relayFor({ host, port }: Address, target: ProbeTarget): Address | undefined {
  return target.relays && target.addresses.includes(host) ? target.relays[port] : undefined;
}

/** What to dial to get to an address. */
export function destinationOf(address: Address, { target, socketPath }: CheckContext): Destination {
  return socketPath ? { path: socketPath } : (relayFor(address, target) ?? { host: address.host, port: address.port });
}
