import { withDeadline, type ExecResult } from '@podwright/contracts';
import type { Deps } from '../deps';
import { cannotRun, createProcess } from './process';

const MAX_OUTPUT_BYTES = 16 * 1024;

/** For probes and hooks. A command that times out or is cancelled is killed. */
export async function execAndWait(
  deps: Deps,
  id: string,
  command: string[],
  { timeoutMs, signal }: { timeoutMs?: number; signal: AbortSignal },
): Promise<ExecResult> {
  async function run(within: AbortSignal): Promise<ExecResult> {
    const process = await createProcess(deps, { id, command }, within);
    try {
      const kept = { stdout: Buffer.alloc(0), stderr: Buffer.alloc(0) };
      for await (const { stream, data } of (await process.start()).output) {
        const room = MAX_OUTPUT_BYTES - kept[stream].length;
        if (room > 0) kept[stream] = Buffer.concat([kept[stream], data.subarray(0, room)]);
      }
      const output = kept.stdout.toString() + kept.stderr.toString();
      const exitCode = await process.exitCode();
      if (exitCode === undefined) throw cannotRun(command, output.trim());
      return { exitCode, output };
    } catch (error) {
      if (within.aborted) void process.kill();
      throw error;
    }
  }
  return timeoutMs
    ? withDeadline({ clock: deps.engine.clock, ms: timeoutMs, signal, what: 'The command' }, run)
    : run(signal);
}
