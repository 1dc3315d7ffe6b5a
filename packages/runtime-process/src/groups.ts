import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { constants } from 'node:os';
import { delimiter, resolve as resolvePath } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { hasCode, messageOf, PodwrightError, type Clock } from '@podwright/contracts';
import { createWatchdog } from './watchdog';

export interface Launch {
  command: string[];
  env: Record<string, string>;
  cwd?: string;
  stdin: boolean;
}

/** A command, and whatever it starts that stays in its process group. */
export interface Group {
  stdin?: Writable;
  stdout: Readable;
  stderr: Readable;
  /** The command's own exit code, which is 128 and the signal's number if one ended it. */
  exited: Promise<number>;
  /** Resolves once the command has exited and its output has been read. */
  drained: Promise<void>;
  /** Resolves once no process of the group can run any more. */
  emptied: Promise<void>;
  signal(name: 'SIGTERM' | 'SIGKILL'): void;
}

export interface Groups {
  /** Rejects if the command cannot be run. */
  launch(launch: Launch): Promise<Group>;
  close(): void;
}

/** How long output is awaited after an exit, since a process left in the background may hold the pipes open. */
const DRAIN_MS = 250;
const STRAGGLER_CHECK_MS = 1000;

/** Says whether the group had a process to send it to. */
function send(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

function exists(path: string): boolean {
  try {
    return Boolean(statSync(path));
  } catch {
    return false;
  }
}

/** One folder on PATH that cannot be searched turns the error for a missing program into that folder's own. */
function isMissing(error: unknown, { command: [program = ''], env, cwd = '' }: Launch): boolean {
  if (hasCode(error, 'ENOENT', 'ENOTDIR')) return true;
  if (!hasCode(error, 'EACCES') || program.includes('/') || env.PATH === undefined) return false;
  return !env.PATH.split(delimiter).some((folder) => exists(resolvePath(cwd, folder, program)));
}

function explain(error: unknown, launch: Launch): PodwrightError {
  const { command, cwd } = launch;
  let why = messageOf(error);
  if (cwd && !exists(cwd)) why = `its workingDir ${cwd} does not exist on this host`;
  else if (isMissing(error, launch)) why = 'there is no such program on this host, or in its PATH';
  else if (hasCode(error, 'EACCES')) why = 'it is not executable by this user';
  // Node's own message quotes the value, which may be a Secret's.
  else if (hasCode(error, 'ERR_INVALID_ARG_VALUE')) why = 'it is empty, or an argument or variable holds a NUL byte';
  return new PodwrightError('operation-failed', `Cannot run ${JSON.stringify(command[0] ?? '')}: ${why}`);
}

export function createGroups(clock: Clock): Groups {
  const live = new Set<number>();
  const watchdog = createWatchdog();

  function drain(child: ChildProcess): Promise<void> {
    return new Promise((resolve) => {
      let cancel = (): void => {};
      const wait = (): void => {
        // A reader that is behind is waited for. Otherwise one more turn of the loop reads what the pipes hold.
        const isBehind = (): boolean => [child.stdout, child.stderr].some((pipe) => pipe?.readableLength);
        cancel = clock.after(DRAIN_MS, () => (isBehind() ? wait() : setImmediate(resolve)));
      };
      child.once('exit', wait).once('close', () => {
        cancel();
        resolve();
      });
    });
  }

  function track(child: ChildProcess, id: number): Group {
    live.add(id);
    watchdog.guard(live);
    let killed = false;
    let recheck = (): void => {};
    const exited = new Promise<number>((resolve) =>
      child.once('exit', (code, signal) => resolve(code ?? 128 + constants.signals[signal!])),
    );
    // An empty group's number may be given out again, so it is forgotten promptly and never signalled afterwards.
    const emptied = exited.then(async () => {
      while (!killed && send(id, 0)) {
        await new Promise<void>((resolve) => {
          const cancel = clock.after(STRAGGLER_CHECK_MS, resolve);
          recheck = () => {
            cancel();
            resolve();
          };
        });
      }
      live.delete(id);
      watchdog.guard(live);
    });
    return {
      // A command need not read its input.
      stdin: child.stdin?.on('error', () => {}),
      stdout: child.stdout!,
      stderr: child.stderr!,
      exited,
      drained: drain(child),
      emptied,
      signal(name) {
        if (!live.has(id)) return;
        send(id, name);
        killed ||= name === 'SIGKILL';
        recheck();
      },
    };
  }

  return {
    async launch(launch) {
      const { command, env, cwd, stdin } = launch;
      try {
        const child = spawn(command[0] ?? '', command.slice(1), {
          env,
          cwd,
          detached: true,
          stdio: [stdin ? 'pipe' : 'ignore', 'pipe', 'pipe'],
        });
        if (child.pid === undefined) throw (await once(child, 'error'))[0];
        return track(child, child.pid);
      } catch (error) {
        throw explain(error, launch);
      }
    },
    close: () => watchdog.close(),
  };
}
