import { withDeadline, type ExecResult } from '@podwright/contracts';
import type { Deps } from './deps';

const MAX_OUTPUT_BYTES = 64 * 1024;

export async function exec(
  { client, clock }: Deps,
  request: { containerId: string; cmd: string[]; timeoutMs?: number; signal: AbortSignal },
): Promise<ExecResult> {
  const { containerId, cmd, timeoutMs, signal } = request;
  // The runtime kills the command at its own timeout, in whole seconds, even if the agent has died by then.
  const timeout = timeoutMs === undefined ? 0 : Math.max(1, Math.ceil(timeoutMs / 1000));
  const run = async (inner: AbortSignal): Promise<ExecResult> => {
    const { stdout, stderr, exitCode } = await client.call('ExecSync', { containerId, cmd, timeout }, inner);
    const length = Math.min(stdout.length + stderr.length, MAX_OUTPUT_BYTES);
    return { exitCode, output: Buffer.concat([stdout, stderr], length).toString() };
  };
  if (timeoutMs === undefined) return run(signal);
  return withDeadline({ clock, ms: timeoutMs, signal, what: 'The command' }, run);
}
