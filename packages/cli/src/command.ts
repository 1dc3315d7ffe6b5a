import { setImmediate, setTimeout } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { CommanderError } from 'commander';
import { hasCode, messageOf, systemClock } from '@podwright/contracts';
import { heapFlags } from './agent/heap';
import { EXIT, type Context } from './context';
import { createScreen, toned } from './output/screen';
import { nonBlocking } from './output/stdio';
import { createProgram } from './program';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** How long an agent that has stopped waits for its log's reader. Other commands' output is their result, so they wait on. */
const AGENT_FLUSH_MS = 2000;
/** How long a command that was told to stop waits for a reader that takes nothing. */
const STALLED_READER_MS = 5000;
/** How long an agent that has stopped waits for its last file calls. */
const FILE_CALL_WAIT_MS = 2000;
const FILE_CALL_POLL_MS = 20;

/** Runs any subcommand but `probe`, and resolves to its exit code. */
export async function runCommand(argv: string[], context: Context): Promise<number> {
  let exitCode: number = EXIT.ok;
  try {
    await createProgram(context, (code) => (exitCode = code)).parseAsync(argv, { from: 'user' });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.badInput;
    const [first, ...rest] = messageOf(error).split('\n');
    context.err.print([toned('red', 'error:'), ` ${first}`], ...rest.map((line) => [`       ${line}`]));
    return hasCode(error, 'invalid-argument', 'invalid-config', 'invalid-wiring') ? EXIT.badInput : EXIT.failed;
  }
}

/** Node's exit waits for its threads, and one in a call to a disk that hangs never returns. A signal does not wait. */
async function dieIfDiskHangs(): Promise<void> {
  const isInFileCall = (): boolean => process.getActiveResourcesInfo().some((type) => type.startsWith('FSReq'));
  for (let waitedMs = 0; isInFileCall(); waitedMs += FILE_CALL_POLL_MS) {
    if (waitedMs >= FILE_CALL_WAIT_MS) process.kill(process.pid, 'SIGTERM');
    await setTimeout(FILE_CALL_POLL_MS);
  }
}

/** Ends the process by itself, so that a plugin's stray timer cannot keep it. */
export async function runAndExit(argv: string[]): Promise<never> {
  if (argv[0] === 'agent') for (const flag of heapFlags(process.execArgv, process.env)) setFlagsFromString(flag);
  const out = createScreen(nonBlocking(process.stdout));
  const err = createScreen(nonBlocking(process.stderr));
  let lostOutput = false;
  const exit = (code: number): never => process.exit(code || (lostOutput ? EXIT.failed : EXIT.ok));
  // With nobody left to read, a command that only prints has nothing more to do.
  let onClosedOutput = (): void => exit(EXIT.ok);
  process.stdout.once('error', (error) => {
    // A reader that leaves has all that it wants. A terminal that closes gives EIO.
    lostOutput = !hasCode(error, 'EPIPE', 'ECONNRESET') && !process.stdout.isTTY;
    if (lostOutput) err.print([toned('red', 'error:'), ` Cannot write to standard output: ${messageOf(error)}`]);
    onClosedOutput();
  });
  let checkingReaders: NodeJS.Timeout | undefined;
  const stopWaitingForReaders = (): void => {
    const check = (): void => [out, err].forEach((screen) => screen.giveUpIfStalled());
    if (!checkingReaders) check();
    checkingReaders ??= setInterval(check, STALLED_READER_MS);
  };
  // A promise that a plugin forgot is no reason to stop looking after pods.
  process.on('unhandledRejection', (reason) => err.print([`error: unhandled rejection: ${messageOf(reason)}`]));
  const exitCode = await runCommand(argv, {
    out,
    err,
    env: process.env,
    clock: systemClock,
    onInterrupt(callback) {
      onClosedOutput = () => callback('SIGPIPE');
      for (const signal of STOP_SIGNALS) process.on(signal, callback).once(signal, stopWaitingForReaders);
    },
  });
  onClosedOutput = () => exit(exitCode);
  for (const signal of STOP_SIGNALS) process.removeAllListeners(signal);
  if (argv[0] === 'agent') {
    await dieIfDiskHangs();
    systemClock.after(AGENT_FLUSH_MS, () => process.exit(exitCode));
  }
  await out.flushed();
  if (out.droppedLines > 0) err.print([`warning: Dropped ${out.droppedLines} lines of output that nothing read.`]);
  await err.flushed();
  // A write that failed tells of it only after its callback.
  await setImmediate();
  return exit(exitCode);
}
