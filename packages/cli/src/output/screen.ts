import type { Writable } from 'node:stream';
import { printable } from '@podwright/contracts';

const TONES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, blue: 34, magenta: 35, cyan: 36 };

export type Tone = keyof typeof TONES;
export type Span = string | { text: string; tone: Tone };
/** Text as it came, with its tones beside it. Only `Screen.render` makes escapes, so no text can bring its own. */
export type Line = Span[];

export type Output = Writable & { isTTY?: boolean; columns?: number; rows?: number };

export interface Screen {
  /** Whether the cursor can be moved. */
  readonly interactive: boolean;
  /** Infinite in a pipe, unless `COLUMNS` says otherwise. */
  readonly columns: number;
  readonly rows: number;
  /** How much has been written that the reader has not taken yet. */
  readonly backlog: number;
  render(line: Line): string;
  print(...lines: Line[]): void;
  printJson(value: unknown, indent?: number): void;
  write(rendered: string | Uint8Array): void;
  /** Resolves once the reader has caught up, or has gone. */
  drained(): Promise<void>;
  /** Resolves once the reader has taken all, or has gone. */
  flushed(): Promise<void>;
  /** If output waits and the reader has taken none since the last call, it counts as gone from now on. */
  giveUpIfStalled(): void;
  /** How many lines that has cost. A part of the oldest may have reached the reader. */
  readonly droppedLines: number;
}

export const toned = (tone: Tone | undefined, text: string): Span => (tone ? { text, tone } : text);
export const textOf = (span: Span): string => (typeof span === 'string' ? span : span.text);

// JSON.stringify leaves these as they are, and a terminal may act on them.
const RAW_IN_JSON = /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

export function safeJson(value: unknown, indent?: number): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, undefined, indent).replace(RAW_IN_JSON, escape);
}

function countLines(rendered: string | Uint8Array): number {
  if (typeof rendered !== 'string') return rendered.reduce((count, byte) => count + Number(byte === 0x0a), 0);
  return rendered.split('\n').length - 1;
}

export function createScreen(output: Output, env: NodeJS.ProcessEnv = process.env): Screen {
  const interactive = output.isTTY === true && env.TERM !== 'dumb';
  const colored = !env.NO_COLOR && (env.FORCE_COLOR ? env.FORCE_COLOR !== '0' : interactive);
  let gone = false;
  let gaveUp = false;
  let stalled = false;
  let unreadLines = 0;
  let draining: Promise<void> | undefined;
  let onDrained = (): void => {};
  let onFlushed = (): void => {};
  const stopWriting = (): void => {
    gone = true;
    onDrained();
    onFlushed();
  };
  output.on('drain', () => onDrained()).on('error', stopWriting);

  const paint = (span: Span): string =>
    typeof span === 'string' || !colored
      ? printable(textOf(span))
      : `\x1b[${TONES[span.tone]}m${printable(span.text)}\x1b[0m`;
  const render = (line: Line): string => line.map(paint).join('');
  const write = (rendered: string | Uint8Array): void => {
    const lines = countLines(rendered);
    unreadLines += lines;
    if (gone) return;
    output.write(rendered, () => {
      unreadLines -= lines;
      stalled = false;
    });
  };

  return {
    interactive,
    get columns() {
      return output.columns || (Number(env.COLUMNS) > 0 ? Number(env.COLUMNS) : Infinity);
    },
    get rows() {
      return output.rows || Infinity;
    },
    get backlog() {
      return output.writableLength;
    },
    get droppedLines() {
      return gaveUp ? unreadLines : 0;
    },
    render,
    write,
    print: (...lines) => write(lines.map((line) => `${render(line)}\n`).join('')),
    printJson: (value, indent) => write(`${safeJson(value, indent)}\n`),
    async drained() {
      if (gone || !output.writableNeedDrain) return;
      draining ??= new Promise((resolve) => (onDrained = resolve));
      await draining;
      draining = undefined;
    },
    async flushed() {
      if (gone || output.writableLength === 0) return;
      await new Promise<void>((resolve) => output.write('', (onFlushed = () => resolve())));
    },
    giveUpIfStalled() {
      gaveUp ||= stalled && !gone;
      if (gaveUp) stopWriting();
      stalled = output.writableLength > 0;
    },
  };
}
