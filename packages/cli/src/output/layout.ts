import { printable } from '@podwright/contracts';
import { textOf, toned, type Line, type Span } from './screen';

const charactersOf = (span: Span): string[] => [...printable(textOf(span)).replaceAll('\t', ' ')];

export const widthOf = (line: Line): number => line.reduce((sum, span) => sum + charactersOf(span).length, 0);

/** Cuts a line to a width, and shows that it did. */
export function fit(line: Line, width: number): Line {
  const cut = widthOf(line) > width;
  let room = cut ? Math.max(0, width - 1) : width;
  const kept = line.map((span) => {
    const characters = charactersOf(span).slice(0, room);
    room -= characters.length;
    return toned(typeof span === 'string' ? undefined : span.tone, characters.join(''));
  });
  return cut && width > 0 ? [...kept, '…'] : kept;
}

export const pad = (line: Line, width: number): Line => [...line, ' '.repeat(Math.max(0, width - widthOf(line)))];

/** Breaks text at spaces, and inside a word only where the word is wider than a line. */
export function wrap(text: string, width: number): string[] {
  const shown = printable(text);
  if (shown.length <= width) return [shown];
  const most = Math.max(1, width);
  return shown.match(new RegExp(`\\S.{0,${most - 1}}(?=\\s|$)|\\S{1,${most}}`, 'gu'))?.map((s) => s.trimEnd()) ?? [''];
}

export interface Column<Row> {
  title: string;
  cell(row: Row): Line;
  /** What it gives up in a narrow terminal: its width down to this many characters, or with 0, its place. */
  shrinksTo?: number;
}

const GAP = 2;

/** A heading and a line for each row, none wider than `width`. Columns give way from the right; empty ones are left out. */
export function drawTable<Row>(columns: Column<Row>[], rows: Row[], width: number): Line[] {
  const laid = columns
    .map((column) => ({ ...column, cells: rows.map((row) => column.cell(row)) }))
    .filter(({ cells }) => cells.some((cell) => widthOf(cell) > 0))
    .map((column) => ({
      ...column,
      width: column.cells.reduce((widest, cell) => Math.max(widest, widthOf(cell)), column.title.length),
    }));
  let excess = laid.reduce((sum, column) => sum + column.width + GAP, -GAP) - width;
  for (const column of laid.toReversed()) {
    if (excess <= 0 || column.shrinksTo === undefined) continue;
    const wanted = Math.min(column.width, Math.max(column.shrinksTo, column.width - excess));
    const left = wanted < column.title.length ? 0 : wanted;
    excess -= column.width - left + (left === 0 ? GAP : 0);
    column.width = left;
  }
  const shown = laid.filter((column) => column.width > 0);
  const join = (cells: Line[]): Line => {
    const last = cells.findLastIndex((cell) => widthOf(cell) > 0);
    const spans = shown.slice(0, last + 1).flatMap((column, index) => {
      const cell = fit(cells[index]!, column.width);
      return index === last ? cell : pad(cell, column.width + GAP);
    });
    return fit(spans, width);
  };
  return [
    join(shown.map(({ title }) => [toned('dim', title)])),
    ...rows.map((_, index) => join(shown.map(({ cells }) => cells[index]!))),
  ];
}

/** As kubectl shows an age: `8s`, `3m20s`, `5h`, `12d`. */
export function formatAge(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  if (seconds < 120) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 10) return `${minutes}m${seconds % 60 ? `${seconds % 60}s` : ''}`;
  if (minutes < 180) return `${minutes}m`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours}h` : `${Math.floor(hours / 24)}d`;
}

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;
