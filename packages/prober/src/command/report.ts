import { printable, type ProbeResult } from '@podwright/contracts';
import { formatDuration } from '@podwright/pod-model';
import { hasPassed } from '../scheduling/attempt';
import type { Invocation } from './flags';

export interface Output {
  write(text: string): unknown;
  isTTY?: boolean;
  columns?: number;
  rows?: number;
}

export interface Report {
  /** A target's verdict. `timedOut` says that the wait for it was given up, perhaps before any attempt ended. */
  verdict(target: string, result: ProbeResult | undefined, timedOut?: boolean): void;
  /** On a terminal, shows what is still waited for, in place of what it showed before. */
  waiting(lines: string[]): void;
  problem(message: string): void;
}

const MAX_DETAIL_LENGTH = 300;
// Docker keeps 4,096 bytes of a HEALTHCHECK's output.
const MAX_BODY_LENGTH = 3000;

export function createReport({ output, mode, command }: Invocation, stdout: Output, stderr: Output): Report {
  // Standard output belongs to the command, if there is one.
  const results = command.length > 0 ? stderr : stdout;
  let drawn = 0;

  function draw(lines: string[]): void {
    const erase = drawn > 0 ? `\x1b[${drawn}A\x1b[J` : '';
    // A line that wrapped or scrolled away could not be erased.
    const fitting = lines
      .slice(0, (stderr.rows || 24) - 1)
      .map((line) => cut(printable(line), (stderr.columns || 80) - 1));
    drawn = fitting.length;
    if (erase || drawn > 0) stderr.write(erase + fitting.map((line) => `${line}\n`).join(''));
  }

  return {
    verdict(target, result, timedOut = false) {
      draw([]);
      const time = new Date().toISOString();
      if (output === 'json') {
        const healthy = result !== undefined && hasPassed(result);
        const durationMs = result && Math.round(result.durationMs * 10) / 10;
        results.write(`${safeJson({ time, target, healthy, timedOut, ...result, durationMs })}\n`);
      } else if (output === 'text' && result && !timedOut) {
        results.write(
          `${mode === 'watch' ? `${time}  ` : ''}${printable(describe(target, result))}\n${indented(result.body)}`,
        );
      } else if (output === 'text' && result?.body) {
        stderr.write(`${printable(target)} last answered:\n${indented(result.body)}`);
      }
    },
    waiting(lines) {
      if (output === 'text' && stderr.isTTY) draw(lines);
    },
    problem(message) {
      draw([]);
      if (output !== 'none') stderr.write(`${printable(message)}\n`);
    },
  };
}

function describe(target: string, result: ProbeResult): string {
  const detail =
    result.status === 'success' ? '' : `  ${cut(result.output.trim() || result.reason, MAX_DETAIL_LENGTH)}`;
  return `${hasPassed(result) ? 'healthy  ' : 'unhealthy'}  ${target}  ${formatDuration(Math.max(1, result.durationMs))}${detail}`;
}

function indented(body: string = ''): string {
  const lines = cut(body.trim(), MAX_BODY_LENGTH).match(/[^\r\n]+/g) ?? [];
  return lines.map((line) => `  ${printable(line)}\n`).join('');
}

const cut = (text: string, length: number): string => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

/** `JSON.stringify` leaves the upper control characters and those that reorder text, and a terminal would obey them. */
const safeJson = (value: unknown): string =>
  JSON.stringify(value).replace(
    /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
