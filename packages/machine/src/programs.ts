import { spawn, type ChildProcessByStdio } from 'node:child_process';
import type { Socket } from 'node:net';
import { isAbsolute } from 'node:path';
import { onAbort, PodwrightError } from '@podwright/contracts';

/** Resolves to the first 400 bytes of a program's output. Rejects with them if it fails. An abort kills it. */
export type RunProgram = (command: string[], signal: AbortSignal) => Promise<string>;

/** A child process, which may outlive its kill: a call into a file system that hangs is not always interrupted. */
export interface Child<T> {
  /** Settles once the process has exited. */
  result: Promise<T>;
  kill(): void;
  /** Lets the agent exit without it. */
  unref(): void;
}

interface Job {
  isReferenced: boolean;
  onPid(pid: number): void;
  onExit(status: string, output: string): void;
}

interface Shell {
  process: ChildProcessByStdio<Socket, Socket, null>;
  jobs: Map<string, Job>;
  idle?: NodeJS.Timeout;
}

const IDLE_MS = 10_000;
/** How long an aborted call waits for its process to exit, so that a retry does not overlap it. */
const KILL_WAIT_MS = 1000;
// Each command is a background job, so a hung one holds up no other. A reply is short enough to be written whole.
const PRELUDE = `exec 3>&1
run() {
  id=$1; shift
  out=$("$@" 2>&1 </dev/null 3>&- & printf '%s pid %s\\0' "$id" $! >&3; wait $!)
  printf '%s %s %.400s\\0' "$id" $? "$out"
}
`;

const quote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

let current: Shell | undefined;
let lastId = 0;

export const runProgram: RunProgram = async (command, signal) => {
  signal.throwIfAborted();
  return waitFor(startProgram(command), signal);
};

/** The child's result. An abort kills the child, and rejects with the signal's reason. */
export async function waitFor<T>(child: Child<T>, signal: AbortSignal): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  let giveUp!: () => void;
  const givenUp = new Promise<void>((resolve) => (giveUp = resolve));
  const unlisten = onAbort(signal, () => {
    child.kill();
    timer = setTimeout(giveUp, KILL_WAIT_MS);
  });
  await Promise.race([child.result.catch(() => {}), givenUp]);
  unlisten();
  clearTimeout(timer);
  child.unref();
  signal.throwIfAborted();
  return child.result;
}

/**
 * Node has no `mount(2)`, and each `spawn` forks the whole agent while its event loop stands still. So programs are
 * started by one small shell, which stays for as long as there is work, and goes when the agent does.
 */
export function startProgram(command: string[]): Child<string> {
  if (command.some((word) => word.includes('\0'))) {
    throw new PodwrightError('invalid-argument', `An argument of ${command[0]} holds a NUL character`);
  }
  const shell = (current ??= startShell());
  const id = String(++lastId);
  let onPid!: Job['onPid'];
  const pid = new Promise<number>((resolve) => (onPid = resolve));
  const result = new Promise<string>((resolve, reject) => {
    const onExit = (status: string, output: string): void =>
      status === '0'
        ? resolve(output)
        : reject(new PodwrightError('operation-failed', `${command[0]} failed: ${output || `status ${status}`}`));
    shell.jobs.set(id, { isReferenced: true, onPid, onExit });
  });
  // The shell remembers each job until `jobs` has reported its end.
  shell.process.stdin.write(`jobs >/dev/null; run ${id} ${command.map(quote).join(' ')} &\n`);
  onJobsChanged(shell);
  return {
    result,
    kill: () => void pid.then((known) => shell.jobs.has(id) && shell.process.stdin.write(`kill -9 ${known}\n`)),
    unref() {
      const job = shell.jobs.get(id);
      if (!job) return;
      job.isReferenced = false;
      onJobsChanged(shell);
    },
  };
}

function startShell(): Shell {
  // `find -execdir` refuses a PATH with a relative folder in it.
  const folders = [...(process.env.PATH ?? '').split(':').filter(isAbsolute), '/usr/bin:/bin:/usr/sbin:/sbin'];
  const env = { PATH: folders.join(':'), LC_ALL: 'C' };
  // Detached, so that the Ctrl-C which starts the clean-up does not end the shell that does it.
  const child = spawn('/bin/sh', { cwd: '/', env, detached: true, stdio: ['pipe', 'pipe', 'ignore'] });
  const shell: Shell = { process: child as Shell['process'], jobs: new Map() };
  const fail = (error?: unknown): void => {
    if (current === shell) current = undefined;
    const why = error instanceof Error ? error.message : 'the shell that ran it has ended';
    for (const job of shell.jobs.values()) job.onExit('lost', why);
    shell.jobs.clear();
    child.stdout?.destroy();
  };
  child.on('error', fail).on('exit', fail).unref();
  // Node gives a process that it could not start for lack of descriptors no streams.
  if (!child.stdin) throw new PodwrightError('unavailable', 'Cannot start /bin/sh: too many files are open');
  shell.process.stdin.on('error', fail).unref().write(PRELUDE);
  let unread = '';
  child.stdout.setEncoding('utf8').on('data', (chunk: string) => {
    const replies = (unread + chunk).split('\0');
    unread = replies.pop()!;
    for (const [id = '', status = '', ...words] of replies.map((reply) => reply.split(' '))) {
      const job = shell.jobs.get(id);
      if (status === 'pid') job?.onPid(Number(words[0]));
      else if (shell.jobs.delete(id)) job?.onExit(status, words.join(' '));
    }
    onJobsChanged(shell);
  });
  return shell;
}

function onJobsChanged(shell: Shell): void {
  const { stdin, stdout } = shell.process;
  if ([...shell.jobs.values()].some(({ isReferenced }) => isReferenced)) stdout.ref();
  else stdout.unref();
  clearTimeout(shell.idle);
  if (shell.jobs.size > 0) return;
  // Not on the agent's clock: this timer must not keep the process alive.
  shell.idle = setTimeout(() => {
    if (current === shell) current = undefined;
    stdin.end();
  }, IDLE_MS).unref();
}
