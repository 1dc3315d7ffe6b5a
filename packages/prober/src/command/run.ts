import { hasCode, messageOf, printable } from '@podwright/contracts';
import { readInvocation, type Invocation } from './flags';
import { spawnCommand } from './spawn-command';
import { help } from './help';
import { EXIT, MODES } from './modes';
import { createReport, type Output } from './report';
import { onSignals, statusFor } from './signals';
import { VERSION } from './version';

export interface ProbeCommandOptions {
  /** What the help calls the command. */
  name?: string;
  stdout?: Output;
  stderr?: Output;
}

/** `podwright probe`, given the arguments after its name. Resolves to the exit status, and leaves nothing running. */
export async function runProbeCommand(argv: string[], options: ProbeCommandOptions = {}): Promise<number> {
  const { name = 'podwright probe', stdout = process.stdout, stderr = process.stderr } = options;
  let invocation: Invocation | 'help' | 'version';
  try {
    invocation = readInvocation(argv);
  } catch (error) {
    if (!hasCode(error, 'invalid-argument', 'invalid-probe')) throw error;
    stderr.write(`${printable(messageOf(error))}\nSee ${name} --help\n`);
    return EXIT.usage;
  }
  if (typeof invocation === 'string') {
    stdout.write(invocation === 'help' ? help(name) : `${VERSION}\n`);
    return 0;
  }

  const report = createReport(invocation, stdout, stderr);
  const interrupted = new AbortController();
  // As a container's first process it would otherwise ignore these, and an exec probe would outlive it.
  const unlisten = onSignals(['SIGINT', 'SIGTERM'], (signal) => interrupted.abort(statusFor(signal)));
  // The reader has gone, as `head` does. It stays on, since the last write fails only after the command has returned.
  if (stdout === process.stdout) process.stdout.on('error', () => interrupted.abort(statusFor('SIGPIPE')));
  try {
    const status = await MODES[invocation.mode](invocation, report, interrupted.signal);
    // Not awaited: from here on, signals are the command's.
    return status === EXIT.healthy && invocation.command.length > 0 ? spawnCommand(invocation.command, report) : status;
  } catch (error) {
    if (interrupted.signal.aborted) return interrupted.signal.reason as number;
    throw error;
  } finally {
    unlisten();
  }
}
