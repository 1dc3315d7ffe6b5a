import type { Socket } from 'node:net';
import {
  PodwrightError,
  type Clock,
  type PodDirectory,
  type RouteContext,
  type StreamRequest,
} from '@podwright/contracts';
import { findPod, runningInstance } from '../find-container';

/** A caller who has asked for another protocol, and has not been answered yet. */
export interface Upgrade extends Pick<RouteContext, 'request' | 'response' | 'signal'> {
  upgrade: Socket;
  clock: Clock;
}

export type CommandCall =
  | { kind: 'exec'; id: string; command: string[]; request: StreamRequest }
  | { kind: 'attach'; id: string; request: StreamRequest };

export interface PortForwardCall {
  kind: 'portForward';
  sandboxId: string;
  /** Over WebSocket they are named at the outset. Over SPDY each connection names its own. */
  ports: number[];
}

/** What the caller wants, in the runtime's terms. */
export type StreamCall = CommandCall | PortForwardCall;

/** Reads `/exec/{namespace}/{pod}[/{uid}]/{container}`, the same for `/attach`, and `/portForward/{namespace}/{pod}[/{uid}]`. */
export function readStreamCall(pods: PodDirectory, path: string[], query: URLSearchParams): StreamCall {
  const [kind, namespace, name, ...rest] = path;
  const container = kind === 'portForward' ? undefined : (rest.pop() ?? '');
  if (!namespace || !name || container === '' || rest.length > 1)
    throw new PodwrightError('not-found', '404 page not found');
  const { pod, sandbox } = findPod(pods, { namespace, name, uid: rest[0] });

  if (container === undefined) {
    if (sandbox?.state !== 'ready') throw new PodwrightError('conflict', `pod "${name}" is not running`);
    const ports = query.getAll('port').flatMap((list) => list.split(','));
    return { kind: 'portForward', sandboxId: sandbox.id, ports: ports.map(parsePort) };
  }

  const wants = (parameter: string): boolean => query.get(parameter) === '1';
  const tty = wants('tty');
  // A terminal has one output.
  const request = { stdin: wants('input'), stdout: wants('output'), stderr: wants('error') && !tty, tty };
  if (!request.stdin && !request.stdout && !request.stderr) {
    throw new PodwrightError('invalid-argument', 'you must specify at least 1 of stdin, stdout, stderr');
  }
  const id = runningInstance(pod, container);
  if (kind === 'attach') return { kind, id, request };
  const command = query.getAll('command');
  if (command.length === 0) throw new PodwrightError('invalid-argument', 'you must specify a command');
  return { kind: 'exec', id, command, request };
}

export function parsePort(text: string): number {
  const port = /^\d{1,5}$/.test(text) ? Number(text) : 0;
  if (port >= 1 && port <= 65535) return port;
  throw new PodwrightError('invalid-argument', `${JSON.stringify(text)} is not a port from 1 to 65535`);
}
