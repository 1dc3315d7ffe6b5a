import { once } from 'node:events';
import { connect } from 'node:net';
import type { Duplex, Readable } from 'node:stream';
import { messageOf, PodwrightError, type ExecResult, type Terminal } from '@podwright/contracts';
import { abortable } from './abortable';
import type { ProcessContainer } from './container';
import type { Group } from './groups';

const MAX_EXEC_OUTPUT_BYTES = 64 * 1024;

/** The exit code, once all output is read. A command that nobody waits for any more is killed with its children. */
async function outcome(group: Group, signal: AbortSignal): Promise<number> {
  try {
    await abortable(group.drained, signal);
    return await group.exited;
  } catch (error) {
    group.signal('SIGKILL');
    throw error;
  }
}

function collect(pipe: Readable): Buffer[] {
  const chunks: Buffer[] = [];
  let bytes = 0;
  pipe.on('data', (data: Buffer) => {
    if (bytes < MAX_EXEC_OUTPUT_BYTES) chunks.push(data);
    bytes += data.length;
  });
  return chunks;
}

function refuseTty({ tty }: Terminal): void {
  if (tty) throw new PodwrightError('unsupported', 'The process runtime has no terminals. Try again without --tty.');
}

export async function execCaptured(
  container: ProcessContainer,
  command: string[],
  signal: AbortSignal,
): Promise<ExecResult> {
  signal.throwIfAborted();
  const group = await container.exec(command, { stdin: false });
  const outputs = [collect(group.stdout), collect(group.stderr)];
  const exitCode = await outcome(group, signal);
  return { exitCode, output: Buffer.concat(outputs.flat()).toString('utf8', 0, MAX_EXEC_OUTPUT_BYTES) };
}

export async function execStreamed(
  container: ProcessContainer,
  { command, terminal, signal }: { command: string[]; terminal: Terminal; signal: AbortSignal },
): Promise<number> {
  refuseTty(terminal);
  signal.throwIfAborted();
  const group = await container.exec(command, { stdin: terminal.stdin !== undefined });
  if (group.stdin) terminal.stdin?.pipe(group.stdin);
  for (const stream of ['stdout', 'stderr'] as const) {
    if (terminal[stream]) group[stream].pipe(terminal[stream], { end: false });
    else group[stream].resume();
  }
  try {
    return await outcome(group, signal);
  } finally {
    if (group.stdin) terminal.stdin?.unpipe(group.stdin);
    for (const pipe of [group.stdout, group.stderr]) pipe.unpipe().resume();
  }
}

export async function attach(container: ProcessContainer, terminal: Terminal, signal: AbortSignal): Promise<void> {
  refuseTty(terminal);
  const { stdin } = container.running();
  if (stdin) terminal.stdin?.pipe(stdin, { end: container.config.spec.stdinOnce ?? false });
  try {
    // By way of the log, so that a slow caller does not hold up the container.
    for await (const { stream, data } of container.output.read({ follow: true, tail: 0, signal })) {
      const target = terminal[stream];
      if (target && !target.write(data)) await once(target, 'drain', { signal });
    }
  } finally {
    if (stdin) terminal.stdin?.unpipe(stdin);
  }
}

export async function dial(port: number, signal: AbortSignal): Promise<Duplex> {
  const socket = connect({ host: 'localhost', port, autoSelectFamily: true, allowHalfOpen: true });
  try {
    await once(socket, 'connect', { signal });
    return socket;
  } catch (cause) {
    socket.destroy();
    signal.throwIfAborted();
    const why = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
    throw new PodwrightError('operation-failed', `Cannot connect to port ${port} of this host: ${why}`, { cause });
  }
}
