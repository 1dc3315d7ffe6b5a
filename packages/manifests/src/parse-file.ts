import { formatPath } from '@podwright/pod-model';
import type { Entry, FileContents } from './collect';
import { Unreadable, type Diagnostic, type Location } from './diagnostic';
import { unreadableFile } from './inputs';
import { formatCount, limitExceeded, LIMITS } from './limits';
import { readObject } from './read-object';
import { Field, type Origin } from './schema/field';
import { decodeText, type DecodedText } from './text/decode';
import { nearest, positionsIn, type PositionOf } from './text/positions';
import { splitDocuments } from './text/split';
import { parseSyntax } from './text/syntax';
import { toData, type Budget, type SourceNode } from './text/to-data';

/** Everything that one file gives, and everything that is wrong with it. */
export function parseFile(file: string, bytes: Uint8Array): FileContents {
  let decoded: DecodedText;
  try {
    decoded = decodeText(bytes);
  } catch (error) {
    return unreadableFile(file, error);
  }

  const entries: Entry[] = [];
  const diagnostics: Diagnostic[] = decoded.lossy ? [notUtf8(file, decoded.text)] : [];
  const budget: Budget = { values: 0, bytes: 0 };
  const report = (diagnostic: Diagnostic): void => {
    // Warnings get half of the room, so that they cannot crowd out an error.
    const room = LIMITS.fileDiagnostics / (diagnostic.severity === 'error' ? 1 : 2);
    if (diagnostics.length < room) diagnostics.push(diagnostic);
    else if (diagnostic.severity === 'error') throw limitExceeded(`stopped after ${formatCount(room)} faults`);
  };

  let documents = 0;
  for (const document of splitDocuments(decoded.text)) {
    let positionOf: PositionOf = () => ({ line: document.line, column: 1 });
    try {
      if (++documents > LIMITS.fileDocuments) throw tooMany(LIMITS.fileDocuments, 'documents');
      positionOf = positionsIn(document);
      const root = toData(parseSyntax(document.text), budget, (offset) =>
        report(repeated({ file, ...positionOf(offset) })),
      );
      if (root.value === null) continue;
      for (const entry of readObject(root.value, new Field(originOf(file, root, positionOf, report)))) {
        if (entries.push(entry) > LIMITS.fileObjects) throw tooMany(LIMITS.fileObjects, 'objects');
      }
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      const { code, message, details } = error;
      const position = positionOf(details.offset ?? 0);
      diagnostics.push({ severity: 'error', code, file, ...position, message, fix: details.fix });
      // Past a limit nothing more is read; and the rest of a template would only say the same again.
      const final = code === 'limit-exceeded' || code === 'unrendered-template';
      if (final || diagnostics.length >= LIMITS.fileDiagnostics) break;
    }
  }
  return { file, entries, diagnostics };
}

const tooMany = (limit: number, what: string): Unreadable =>
  limitExceeded(`the file is over the limit of ${formatCount(limit)} ${what}`);

function originOf(file: string, root: SourceNode, positionOf: PositionOf, report: Origin['report']): Origin {
  return {
    errors: 0,
    report,
    written: (path) => nearest(root, path).written,
    locate: (path, objectDepth) => ({
      file,
      ...positionOf(nearest(root, path).offset),
      ...(path.length > objectDepth && { field: formatPath(path.slice(objectDepth)) }),
    }),
  };
}

function repeated(location: Location): Diagnostic {
  const message = 'this key is repeated, and only its last value counts';
  return { ...location, severity: 'warning', code: 'repeated-key', message, fix: 'Join the two, or remove one.' };
}

function notUtf8(file: string, text: string): Diagnostic {
  let line = 1;
  for (let at = text.indexOf('\ufffd'); at >= 0; at--) if (text[at] === '\n') line++;
  const message = 'bytes that are not UTF-8 were read as \ufffd';
  return { severity: 'warning', code: 'encoding', file, line, message, fix: 'Save the file as UTF-8.' };
}
