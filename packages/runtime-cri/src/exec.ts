import { onAbort, withDeadline, type Cancel, type ExecResult } from '@podwright/contracts';
import type { Deps } from './deps';

const MAX_OUTPUT_BYTES = 64 * 1024;
/** If a call is cancelled while its command is starting, containerd 2.1 holds back the container's exit for 30 s. */
const START_MS = 2000;

export async function exec(
  { client, clock }: Deps,
  request: { containerId: string; cmd: string[]; timeoutMs?: number; signal: AbortSignal },
): Promise<ExecResult> {
  const { containerId, cmd, timeoutMs, signal } = request;
  // The runtime kills the command at its own timeout, in whole seconds, even if the agent has died by then.
  const timeout = timeoutMs === undefined ? 0 : Math.max(1, Math.ceil(timeoutMs / 1000));

  /** The caller is answered as soon as it gives up. The daemon is told once the command has had time to start. */
  async function run(givenUp: AbortSignal): Promise<ExecResult> {
    const call = new AbortController();
    const startedBy = clock.monotonic() + START_MS;
    let cancel: Cancel | undefined;
    onAbort(givenUp, () => (cancel = clock.after(startedBy - clock.monotonic(), () => call.abort())));
    const { stdout, stderr, exitCode } = await client
      .call('ExecSync', { containerId, cmd, timeout }, call.signal)
      .finally(() => cancel?.());
    const length = Math.min(stdout.length + stderr.length, MAX_OUTPUT_BYTES);
    return { exitCode, output: Buffer.concat([stdout, stderr], length).toString() };
  }
  return withDeadline({ clock, ms: timeoutMs ?? Infinity, signal, what: 'The command' }, run);
}
