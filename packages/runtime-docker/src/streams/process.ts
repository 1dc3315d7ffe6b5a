import { randomUUID } from 'node:crypto';
import type { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { PodwrightError, sleep, withDeadline } from '@podwright/contracts';
import type { ExecInspectInfo } from 'dockerode';
import { requestJson } from '../engine/json';
import type { Deps } from '../deps';
import { outputOf, type Frame } from './frames';

/** A command in a container. It runs from `start` until its output ends, or until the signal aborts. */
export interface Process {
  /** For `resize`. */
  path: string;
  start(): Promise<{ input: Duplex; output: AsyncIterable<Frame> }>;
  /** For after the output has ended. Nothing if the command could not be run, in which case the output says why. */
  exitCode(): Promise<number | undefined>;
  /** Kills it and its children if that can be done, and never rejects. */
  kill(): Promise<void>;
}

// Docker cannot signal an exec. This finds its processes by a mark in their environment, with shell built-ins alone.
const KILL_MARKED = `for p in /proc/[0-9]*; do
  while IFS= read -r text || [ -n "$text" ]; do
    case $text in *"$0"*) kill -9 "\${p#/proc/}"; break ;; esac
  done <"$p/environ"
done 2>/dev/null`;

// Docker's escape from a terminal cannot be turned off, and its default would hold back a shell's Ctrl-P.
const DETACH_KEYS = 'ctrl-^,ctrl-_,ctrl-^,ctrl-_,ctrl-@';

export async function createProcess(
  deps: Deps,
  { id, command, stdin = false, tty = false }: { id: string; command: string[]; stdin?: boolean; tty?: boolean },
  signal: AbortSignal,
): Promise<Process> {
  const { engine, inventory, locality } = deps;
  await inventory.get(id, signal);
  const mark = `PODWRIGHT_EXEC=${randomUUID()}`;
  const attached = { AttachStdin: stdin, AttachStdout: true, AttachStderr: true };
  const body = { Cmd: command, Env: [mark], Tty: tty, DetachKeys: DETACH_KEYS, ...attached };
  const { Id } = await requestJson<{ Id: string }>(
    engine,
    { method: 'POST', path: `/containers/${id}/exec`, body },
    signal,
  );
  const path = `/exec/${Id}`;

  /** Docker's record of an exec can trail its stream by a moment, and no event is ordered after it. */
  async function inspectUntil(
    isSettled: (state: ExecInspectInfo) => boolean,
    within: AbortSignal,
  ): Promise<ExecInspectInfo> {
    for (let waitMs = 2; ; waitMs = Math.min(waitMs * 2, 500)) {
      const state = await engine.call(within, (docker, abortSignal) => docker.getExec(Id).inspect({ abortSignal }));
      if (isSettled(state)) return state;
      await sleep(engine.clock, waitMs, within);
    }
  }

  async function kill(within: AbortSignal): Promise<void> {
    const { Pid, Running } = await inspectUntil((state) => state.Pid > 0 || state.ExitCode !== null, within);
    if (!Running || ((await locality.isLocalProcess(Pid, id)) && killGroup(Pid))) return;
    const killer = await createProcess(deps, { id, command: ['sh', '-c', KILL_MARKED, mark] }, within);
    await buffer((await killer.start()).input);
  }

  return {
    path,
    async start() {
      const { socket, output } = await engine.hijack(
        { method: 'POST', path: `${path}/start`, body: { Tty: tty } },
        signal,
      );
      return { input: socket, output: outputOf(output, tty) };
    },
    async exitCode() {
      const { Pid, ExitCode } = await inspectUntil((state) => !state.Running && state.ExitCode !== null, signal);
      return Pid > 0 ? ExitCode! : undefined;
    },
    kill: () => withDeadline({ clock: engine.clock, ms: 10_000, what: 'Killing' }, kill).catch(() => {}),
  };
}

/** An exec leads a session of its own. This fails for a user who may not signal it. */
function killGroup(pid: number): boolean {
  try {
    return process.kill(-pid, 'SIGKILL');
  } catch {
    return false;
  }
}

export function cannotRun(command: string[], why: string): PodwrightError {
  return new PodwrightError(
    'operation-failed',
    `Cannot run ${JSON.stringify(command[0])} in the container${why && `: ${why}`}`,
  );
}
