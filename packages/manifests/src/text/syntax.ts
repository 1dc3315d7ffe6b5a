import { Composer, Lexer, Parser, type CST, type ParsedNode } from 'yaml';
import { Unreadable } from '../diagnostic';
import { formatCount, limitExceeded, LIMITS } from '../limits';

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
      if (!warning) first ??= explain(text, offsetOf(source), code, message);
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
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) yield checked(token);
    if (++count > LIMITS.documentTokens) {
      throw limitExceeded(`the document is over the limit of ${formatCount(LIMITS.documentTokens)} tokens`, 0);
    }
    // The stack also holds the document and the scalar in hand.
    if (parser.stack.length > LIMITS.nesting + 2) throw tooDeep(parser.offset);
  }
  for (const token of parser.end()) yield checked(token);
}

export const tooDeep = (offset: number): Unreadable =>
  limitExceeded(`nesting is over the limit of ${LIMITS.nesting} levels`, offset);

export const unrenderedTemplate = (offset: number): Unreadable =>
  new Unreadable('unrendered-template', 'this is an unrendered {{ template }}, not YAML', {
    offset,
    fix: 'Render it first, as with helm template, and pass the output.',
  });

type ErrorSource = number | number[] | { offset: number };

function offsetOf(source: ErrorSource): number {
  return typeof source === 'number' ? source : Array.isArray(source) ? (source[0] ?? 0) : source.offset;
}

const FIXES: Record<string, string> = {
  BAD_INDENT: 'Line it up with its neighbours, and check that every bracket above is closed.',
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and quote any value that holds ": ".',
  MULTILINE_IMPLICIT_KEY: 'Check the indentation, and that each key is followed by a colon and a space.',
  BAD_DQ_ESCAPE: 'Double the backslash, or use single quotes.',
  BAD_SCALAR_START: 'Put the value in quotes.',
};

/** The parser's own words say where it got lost. These two causes are worth more to a reader. */
function explain(text: string, offset: number, code: string, message: string): Unreadable {
  const lineStart = offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
  const template = templateIn(text, offset);
  if (template !== undefined) return unrenderedTemplate(template);
  const tab = /^ *\t/.exec(text.slice(lineStart));
  if (code === 'TAB_AS_INDENT' || (tab && !/^\s*\{/.test(text))) {
    const at = tab ? lineStart + tab[0].length - 1 : offset;
    return new Unreadable('tab-indentation', 'a tab in the indentation', { offset: at, fix: 'Indent with spaces.' });
  }
  // What follows a colon is quoted from the document, which may be a Secret.
  const reason = message.replace(/(: | with source ).*/s, '');
  const fix = FIXES[code] ?? 'Check the indentation, quotes and brackets here and on the line before.';
  return new Unreadable('syntax', `not valid YAML or JSON: ${reason}`, { offset, fix });
}

/** The first `{{` that stands where a key or a value would, on a line up to the one after the fault. */
function templateIn(text: string, offset: number): number | undefined {
  const end = offset + /^[^\n]*\n?[^\n]*/.exec(text.slice(offset))![0].length;
  let lineStart = 0;
  let blockIndent = Infinity;
  for (const line of text.slice(0, end).split('\n')) {
    const indent = line.search(/\S/);
    // A block scalar may hold another program's template, such as an alert's text.
    if (indent !== -1 && indent <= blockIndent) {
      blockIndent = /[:-] [|>][-+\d]{0,2} *$/.test(line.slice(-40)) ? indent : Infinity;
      const at = line.search(/\{[{%]/);
      if (at !== -1 && !/["'#]/.test(line.slice(0, at))) return lineStart + at;
    }
    lineStart += line.length + 1;
  }
  return undefined;
}
