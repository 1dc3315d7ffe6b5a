import type { ChildProcess } from 'node:child_process';
import { messageOf } from '@podwright/contracts';
import { isNotFound } from '../standalone/host-exec';
import type { Report } from './report';
import { onSignals, statusFor } from './signals';

const FORWARDED: NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2'];

/** Runs the command that follows `--`, with no shell, and gives its exit status as a shell would. */
export async function spawnCommand([file, ...args]: string[], report: Report): Promise<number> {
  let child: ChildProcess | undefined;
  // Before the command starts, or a signal could end this process and leave it behind.
  const stopForwarding = onSignals(FORWARDED, (signal) => child?.kill(signal));
  try {
    return await new Promise<number>((resolve, reject) => {
      child = process.getBuiltinModule('node:child_process').spawn(file!, args, { stdio: 'inherit' });
      child.on('error', reject);
      child.on('exit', (code, signal) => resolve(code ?? statusFor(signal!)));
    });
  } catch (error) {
    const missing = isNotFound(file!, error);
    report.problem(`Cannot run ${file}: ${missing ? 'command not found' : messageOf(error)}`);
    return missing ? 127 : 126;
  } finally {
    stopForwarding();
  }
}
