import { spawn, type ChildProcessByStdio } from 'node:child_process';
import type { Socket } from 'node:net';
import { onAbort, PodwrightError } from '@podwright/contracts';

/** Runs a program to its end. Rejects with its output if it fails. An abort abandons it, but does not kill it. */
export type Run = (command: string[], signal: AbortSignal) => Promise<void>;

type Reply = (status: string, output: string) => void;

interface Shell {
  child: ChildProcessByStdio<Socket, Socket, null>;
  waiting: Map<string, Reply>;
  idle?: NodeJS.Timeout;
}

const IDLE_MS = 10_000;
// Each command is a background job, so a hung one holds up no other. A reply is short enough to be written whole.
const PRELUDE = `run() { id=$1; shift; out=$("$@" 2>&1 </dev/null); printf '%s %s %.400s\\0' "$id" $? "$out"; }\n`;

const quote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

/**
 * Node has no `mount(2)`, and each `spawn` forks the whole agent while its event loop stands still. So programs are
 * started by one small shell, which stays for as long as there is work, and goes when the agent does.
 */
export function createRunner(): Run {
  let current: Shell | undefined;
  let lastId = 0;

  function retire(shell: Shell): void {
    if (current === shell) current = undefined;
    clearTimeout(shell.idle);
    shell.child.stdin.end();
  }

  function rest(shell: Shell): void {
    // The shell remembers each job until it has waited for it.
    shell.child.stdin.write('wait\n');
    shell.child.stdout.unref();
    // Not on the agent's clock: this timer must not keep the process alive.
    shell.idle = setTimeout(retire, IDLE_MS, shell).unref();
  }

  function start(): Shell {
    // Detached, so that the Ctrl-C which starts the clean-up does not end the shell that does it.
    const env = { PATH: `${process.env.PATH}:/usr/bin:/bin:/usr/sbin:/sbin`, LC_ALL: 'C' };
    const child = spawn('/bin/sh', { cwd: '/', env, detached: true, stdio: ['pipe', 'pipe', 'ignore'] });
    const shell: Shell = { child: child as Shell['child'], waiting: new Map() };
    const fail = (error?: unknown): void => {
      if (current === shell) current = undefined;
      const why = error instanceof Error ? error.message : 'the shell that ran it has ended';
      for (const reply of shell.waiting.values()) reply('lost', why);
      shell.waiting.clear();
    };
    child.on('error', fail).on('exit', fail).unref();
    shell.child.stdin.on('error', fail).unref().write(PRELUDE);
    let unread = '';
    child.stdout.setEncoding('utf8').on('data', (chunk: string) => {
      const replies = (unread + chunk).split('\0');
      unread = replies.pop()!;
      for (const [id = '', status = '', ...words] of replies.map((reply) => reply.split(' '))) {
        shell.waiting.get(id)?.(status, words.join(' '));
        if (shell.waiting.delete(id) && shell.waiting.size === 0) rest(shell);
      }
    });
    return shell;
  }

  return async (command, signal) => {
    signal.throwIfAborted();
    if (command.some((word) => word.includes('\0'))) {
      throw new PodwrightError('invalid-argument', `An argument of ${command[0]} holds a NUL character`);
    }
    const shell = (current ??= start());
    const id = String(++lastId);
    clearTimeout(shell.idle);
    shell.child.stdout.ref();
    shell.child.stdin.write(`run ${id} ${command.map(quote).join(' ')} &\n`);
    return new Promise((resolve, reject) => {
      const unlisten = onAbort(signal, () => reject(signal.reason as Error));
      shell.waiting.set(id, (status, output) => {
        unlisten();
        if (status === '0') resolve();
        else reject(new PodwrightError('operation-failed', `${command[0]} failed: ${output || `status ${status}`}`));
      });
    });
  };
}
