import { spawn } from 'node:child_process';
import type { Writable } from 'node:stream';

/** Kills the process groups that it was last told of when this process ends, however it ends. */
export interface Watchdog {
  guard(groups: Iterable<number>): void;
  close(): void;
}

// The kernel closes the pipe even after a SIGKILL, which no exit handler would see.
const SCRIPT = `trap '' HUP INT TERM
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done`;

export function createWatchdog(): Watchdog {
  let pipe: Writable | undefined;

  function launch(): Writable {
    // In a session of its own, so that a signal to the agent's whole group leaves it to do its work.
    const child = spawn('/bin/sh', ['-c', SCRIPT, 'podwright-watchdog'], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
      cwd: '/',
      env: {},
    });
    const forget = (): void => {
      if (pipe === child.stdin) pipe = undefined;
    };
    child.on('error', forget).on('exit', forget).unref();
    return child.stdin?.on('error', forget);
  }

  return {
    guard(groups) {
      const line = [...groups].join(' ');
      if (line) pipe ??= launch();
      pipe?.write(`${line}\n`);
    },
    close() {
      pipe?.end();
      pipe = undefined;
    },
  };
}
