import { LineCounter } from 'yaml';
import type { Path } from '../diagnostic';
import { formatCount, formatMiB, limitExceeded, LIMITS } from '../limits';
import type { DocumentText } from './split';
import type { SourceNode } from './to-data';

export type PositionOf = (offset: number) => { line: number; column: number };

/** Gives lines of the file for offsets into one document. It refuses a document that is too large to parse. */
export function positionsIn({ text, line: firstLine }: DocumentText): PositionOf {
  if (Buffer.byteLength(text) > LIMITS.documentBytes) {
    throw limitExceeded(`the document is over the limit of ${formatMiB(LIMITS.documentBytes)}`);
  }
  const lines = new LineCounter();
  let start = 0;
  do {
    if (lines.addNewLine(start) > LIMITS.documentLines + 1) {
      throw limitExceeded(`the document is over the limit of ${formatCount(LIMITS.documentLines)} lines`);
    }
    start = text.indexOf('\n', start) + 1;
  } while (start > 0);
  return (offset) => {
    const { line, col } = lines.linePos(offset);
    return { line: firstLine + line - 1, column: col };
  };
}

/** The part at `path`, or else the nearest one around it. */
export function nearest(root: SourceNode, path: Path): SourceNode {
  let sourceNode = root;
  for (const key of path) {
    const { parts } = sourceNode;
    const part = Array.isArray(parts) ? parts[Number(key)] : parts?.get(String(key));
    if (!part) break;
    sourceNode = part;
  }
  return sourceNode;
}
