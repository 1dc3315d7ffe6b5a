import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import { isatty } from 'node:tty';
import { messageOf, withDeadline, type Clock } from '@podwright/contracts';
import type { PublishedPort } from '../services/published-ports';

interface Output {
  write(bytes: Uint8Array): void;
  drained(): Promise<void>;
}

export interface HostCommandOptions {
  /** They are in its variables. */
  ports: PublishedPort[];
  stdout: Output;
  stderr: Output;
  env: NodeJS.ProcessEnv;
  clock: Clock;
}

export interface HostCommand {
  /** Resolves to its status, as a shell would give it. */
  exited: Promise<number>;
  kill(signal: NodeJS.Signals): void;
}

/** Something that the command left in the background may keep its output open. */
const LAST_OUTPUT_MS = 1000;
const CANNOT_RUN = 126;
const MAX_HELD_BYTES = 64 * 1024;

/** Runs a shell command on this host. Its output passes in whole lines, so that no pod's line lands inside one. */
export function startHostCommand(command: string, options: HostCommandOptions): HostCommand {
  const { ports, stdout, stderr, env, clock } = options;
  // In a group of its own, one signal reaches all that it started. But only the foreground group may read a terminal.
  const detached = !isatty(0);
  const child = spawn('/bin/sh', ['-c', command], {
    env: { ...env, ...variablesOf(ports) },
    stdio: ['inherit', 'pipe', 'pipe'],
    detached,
  });
  const ended = once(child, 'exit') as Promise<[number | null, NodeJS.Signals]>;

  function copy(from: Readable, to: Output): void {
    let held = Buffer.alloc(0);
    from.on('data', (chunk: Buffer) => {
      held = Buffer.concat([held, chunk]);
      const end = held.length > MAX_HELD_BYTES ? held.lastIndexOf('\n') + 1 || held.length : held.lastIndexOf('\n') + 1;
      to.write(held.subarray(0, end));
      held = held.subarray(end);
      // Once it has exited, no more is left than the pipe holds.
      if (child.exitCode !== null || child.signalCode !== null) return;
      from.pause();
      void to.drained().then(() => from.resume());
    });
    from.on('close', () => held.length > 0 && to.write(Buffer.concat([held, Buffer.from('\n')])));
    child.on('exit', () => from.resume());
  }

  function kill(signal: NodeJS.Signals): void {
    try {
      if (detached) process.kill(-child.pid!, signal);
      // The terminal has sent it Ctrl-C already.
      else if (signal !== 'SIGINT') child.kill(signal);
    } catch {
      // It has gone.
    }
  }

  async function exited(): Promise<number> {
    const closed = new Promise((resolve) => child.once('close', resolve));
    const [code, signal] = await ended;
    await withDeadline({ clock, ms: LAST_OUTPUT_MS, what: 'Its output' }, () => closed).catch(() => {});
    kill('SIGTERM');
    return code ?? 128 + constants.signals[signal];
  }

  copy(child.stdout, stdout);
  copy(child.stderr, stderr);
  const failed = (error: unknown): number => {
    stderr.write(Buffer.from(`Cannot run the command: ${messageOf(error)}\n`));
    return CANNOT_RUN;
  };
  return { exited: exited().catch(failed), kill };
}

/** Named as in a pod, so that one test can run in both places. */
function variablesOf(ports: PublishedPort[]): Record<string, string> {
  const upper = (name: string): string => name.toUpperCase().replaceAll('-', '_');
  // The first port that a Service has published is its `_SERVICE_PORT`.
  const entries = ports.toReversed().flatMap(({ service, port, hostPort }): [string, string][] => {
    const prefix = `${upper(service.name)}_SERVICE`;
    const names = [`${prefix}_PORT`, ...(port.name ? [`${prefix}_PORT_${upper(port.name)}`] : [])];
    return [[`${prefix}_HOST`, '127.0.0.1'], ...names.map((name): [string, string] => [name, String(hostPort)])];
  });
  return Object.fromEntries(entries);
}
