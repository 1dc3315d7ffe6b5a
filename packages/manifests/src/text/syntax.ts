import { Composer, CST, Parser, type ParsedNode } from 'yaml';
import { Unreadable } from '../diagnostic';
import { formatCount, limitExceeded, LIMITS } from '../limits';
import { explain, tooDeep } from './faults';
import { lenientLexer } from './lenient-lexer';

// Numbers and booleans are resolved later, and the check for repeated keys is quadratic.
const OPTIONS = { schema: 'failsafe', uniqueKeys: false, resolveKnownTags: false } as const;
// eslint-disable-next-line no-control-regex
const CONTROL = /[\x00-\x08\x0b-\x1f]/;

/** Parses one document, within the limits. Throws `Unreadable` at its first fault. */
export function parseSyntax(text: string): ParsedNode | null {
  const control = text.search(CONTROL);
  if (control !== -1) {
    const fix = 'Remove it, or write it as an escape within double quotes.';
    throw new Unreadable('syntax', 'control characters are not allowed', { offset: control, fix });
  }

  let first: Unreadable | undefined;
  const composer = new Composer(OPTIONS);
  // The composer would keep an Error for every fault, and a hostile document has one for each token.
  Object.assign(composer, {
    onError(source: ErrorSource, code: string, message: string, warning?: boolean): void {
      // kubectl takes a comment with no space before it.
      if (!warning && !message.startsWith('Comments must be separated'))
        first ??= explain(text, offsetOf(source), code, message);
    },
  });
  const [document, another] = composer.compose(boundedTokens(text), true, text.length);
  if (first) throw first;
  if (another) {
    const fix = 'Put --- on a line of its own between documents.';
    throw new Unreadable('syntax', 'a second document begins here', { offset: another.range[0], fix });
  }
  return document?.contents ?? null;
}

function* boundedTokens(text: string): Generator<CST.Token> {
  const parser = new Parser();
  const checked = (token: CST.Token): CST.Token => {
    if (token.type === 'error') throw explain(text, token.offset, 'UNEXPECTED_TOKEN', token.message);
    return token;
  };
  const openBrackets: number[] = [];
  let count = 0;
  let previous = '';
  for (const lexeme of lenientLexer().lex(text)) {
    const { offset } = parser;
    const type = previous === CST.SCALAR ? 'scalar' : CST.tokenType(lexeme);
    previous = lexeme;
    // The parser would blame the end of the document for what is left open.
    if (type === 'flow-map-start' || type === 'flow-seq-start') openBrackets.push(offset);
    else if (type === 'flow-map-end' || type === 'flow-seq-end') openBrackets.pop();
    else if (type?.endsWith('-quoted-scalar') && lexeme.at(-1) !== lexeme[0]) {
      throw explain(text, offset, 'UNCLOSED', 'this quote is never closed');
    } else if (type === 'space' && lexeme[0] === '\t' && text[offset - 1] === '\n' && openBrackets.length === 0) {
      throw explain(text, offset, 'TAB_AS_INDENT', '');
    }

    const fed = type === 'double-quoted-scalar' ? withoutEscapedApostrophes(lexeme) : lexeme;
    for (const token of parser.next(fed)) yield checked(token);
    parser.offset += lexeme.length - fed.length;

    if (++count > LIMITS.documentTokens) {
      throw limitExceeded(`the document is over the limit of ${formatCount(LIMITS.documentTokens)} tokens`, 0);
    }
    // The stack also holds the document and the scalar in hand.
    if (parser.stack.length > LIMITS.nesting + 2) throw tooDeep(parser.offset);
  }
  if (openBrackets.length > 0) throw explain(text, openBrackets[0]!, 'UNCLOSED', 'this bracket is never closed');
  for (const token of parser.end()) yield checked(token);
}

/** YAML has no `\'`, but kubectl reads it as an apostrophe. */
function withoutEscapedApostrophes(quoted: string): string {
  return quoted.includes("\\'") ? quoted.replace(/\\[\\']/g, (escape) => (escape === "\\'" ? "'" : escape)) : quoted;
}

type ErrorSource = number | number[] | { offset: number };

function offsetOf(source: ErrorSource): number {
  return typeof source === 'number' ? source : Array.isArray(source) ? (source[0] ?? 0) : source.offset;
}
