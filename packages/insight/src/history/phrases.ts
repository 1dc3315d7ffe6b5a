import type { ProbeOutcome, TerminatedState } from '@podwright/contracts';
import { parseDuration } from '@podwright/pod-model';

const LONGEST_TEXT = 300;

/** One short line of a text that may be long. */
export function excerpt(text: string): string {
  return truncate(
    text
      .slice(0, 10 * LONGEST_TEXT)
      .replace(/\s+/g, ' ')
      .trim(),
  );
}

export function truncate(line: string): string {
  const cut = line.length > LONGEST_TEXT ? `${line.slice(0, LONGEST_TEXT - 1)}…` : line;
  // A slice keeps the whole of its source alive. A copy does not.
  return Buffer.from(cut).toString();
}

/** `250 ms`, `1.5 s`, `12 s`, `5 min`, `3 h`, `2 d`. */
function span(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 10_000) return `${Math.round(ms / 100) / 10} s`;
  if (ms < 120_000) return `${Math.floor(ms / 1000)} s`;
  if (ms < 7_200_000) return `${Math.floor(ms / 60_000)} min`;
  return ms < 172_800_000 ? `${Math.floor(ms / 3_600_000)} h` : `${Math.floor(ms / 86_400_000)} d`;
}

/** A status has its times in whole seconds, so this is no finer. */
export function ago(ms: number): string {
  return ms < 1000 ? 'just now' : `${span(ms - (ms % 1000))} ago`;
}

export function times(count: number): string {
  return count === 1 ? 'once' : `${count} times`;
}

/** The clause, then the detail if there is one. */
export function withDetail(clause: string, detail: string | undefined): string {
  return detail?.trim() ? `${clause}: ${excerpt(detail)}` : clause;
}

/** What a probe's attempt did, to follow the probe's name. */
export function describeFailure({ status, reason, output }: ProbeOutcome, timeoutMs: number): string {
  const quoted = output ? ` (${output})` : '';
  if (reason === 'timeout') return `timed out after ${span(timeoutMs)}`;
  if (status === 'error') return `could not be run${quoted}`;
  if (reason === 'refused') return 'was refused a connection';
  if (reason === 'mismatch') return output.replace('HTTP probe failed: ', '');
  const code = reason === 'status' ? /statuscode: (\d+)/.exec(output)?.[1] : undefined;
  return code ? `got status ${code}` : `failed${quoted}`;
}

const SIGNALS: Record<number, string> = { 134: 'SIGABRT', 137: 'SIGKILL', 139: 'SIGSEGV', 143: 'SIGTERM' };

/** How an instance ended, to follow its name. */
export function describeExit({ exitCode, reason }: TerminatedState, memoryLimit?: string | number): string {
  if (reason === 'OOMKilled') return `ran out of memory and was killed${memoryLimit ? ` (limit ${memoryLimit})` : ''}`;
  if (reason === 'ContainerStatusUnknown') return 'vanished from the runtime';
  if (reason === 'StartError' || reason === 'ContainerCannotRun') return 'could not be started';
  const signal = SIGNALS[exitCode];
  return `exited with code ${exitCode}${signal ? ` (${signal})` : ''}`;
}

/** How long a container in `CrashLoopBackOff` waits, as its message gives it. */
export function backOffOf(message: string | undefined): string | undefined {
  const duration = /^back-off ((?:\d+(?:\.\d+)?(?:ms|s|m|h))+) /.exec(message ?? '')?.[1];
  return duration && span(parseDuration(duration));
}
