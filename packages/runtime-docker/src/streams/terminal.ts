import type { Duplex, Writable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { hasCode, onAbort, type Terminal } from '@podwright/contracts';
import type { Engine } from '../engine/engine';
import type { Deps } from '../deps';
import { outputOf, type Frame } from './frames';
import { cannotRun, createProcess } from './process';

/** For `kubectl exec` and `cp`. */
export async function execInTerminal(
  deps: Deps,
  id: string,
  command: string[],
  terminal: Terminal,
  signal: AbortSignal,
): Promise<number> {
  const process = await createProcess(deps, { id, command, stdin: Boolean(terminal.stdin), tty: terminal.tty }, signal);
  try {
    const session = await process.start();
    if (terminal.tty) void followResizes(deps.engine, process.path, terminal, signal);
    await pipeSession({ ...session, endsInput: true }, terminal, signal);
    const code = await process.exitCode();
    if (code === undefined) throw cannotRun(command, '');
    return code;
  } catch (error) {
    // Otherwise each dropped session would leave a shell behind.
    if (signal.aborted) void process.kill();
    throw error;
  }
}

export async function attachTerminal(
  { engine, inventory }: Deps,
  id: string,
  terminal: Terminal,
  signal: AbortSignal,
): Promise<void> {
  const { tty, stdinOnce } = await inventory.get(id, signal);
  const path = `/containers/${id}`;
  const query = { stream: true, stdin: Boolean(terminal.stdin), stdout: true, stderr: true };
  const { socket, output } = await engine.hijack({ method: 'POST', path: `${path}/attach`, query }, signal);
  // Docker would wait for an exited container to be started again.
  const state = await inventory.inspect(id, signal).catch(() => undefined);
  if (!state?.running) return void socket.destroy();
  if (tty) void followResizes(engine, path, terminal, signal);
  // Unless the container's input is to close too, Docker takes the end of input for a detach, and cuts the output.
  await pipeSession({ input: socket, output: outputOf(output, tty), endsInput: stdinOnce }, terminal, signal);
}

async function pipeSession(
  { input, output, endsInput }: { input: Duplex; output: AsyncIterable<Frame>; endsInput: boolean },
  terminal: Terminal,
  signal: AbortSignal,
): Promise<void> {
  terminal.stdin?.pipe(input, { end: endsInput });
  try {
    for await (const { stream, data } of output) {
      const to = terminal[stream];
      if (to && !to.write(data)) await drained(to, signal);
    }
  } catch (error) {
    // A process may end without reading all of its input.
    if (!terminal.stdin || !hasCode((error as Error).cause, 'EPIPE', 'ECONNRESET')) throw error;
  } finally {
    terminal.stdin?.unpipe(input);
    input.destroy();
  }
}

/** Also resolves if the stream closes or the signal aborts, since neither is followed by a drain. */
function drained(stream: Writable, signal: AbortSignal): Promise<void> {
  if (stream.destroyed || signal.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const done = (): void => {
      stream.off('drain', done).off('close', done);
      unlisten();
      resolve();
    };
    const unlisten = onAbort(signal, done);
    stream.on('drain', done).on('close', done);
  });
}

async function followResizes(engine: Engine, path: string, { resizes }: Terminal, signal: AbortSignal): Promise<void> {
  try {
    for await (const { columns, rows } of resizes ?? []) {
      await buffer(
        await engine.open({ method: 'POST', path: `${path}/resize`, query: { w: columns, h: rows } }, signal),
      );
    }
  } catch {
    // The process has ended, which its output tells.
  }
}
