import { Unreadable } from '../diagnostic';
import { limitExceeded, LIMITS } from '../limits';

export const tooDeep = (offset: number): Unreadable =>
  limitExceeded(`nesting is over the limit of ${LIMITS.nesting} levels`, offset);

export const unrenderedTemplate = (offset: number): Unreadable =>
  new Unreadable('unrendered-template', 'this is an unrendered {{ template }}, not YAML', {
    offset,
    fix: 'Render it first, as with helm template, and pass the output.',
  });

const FIXES: Record<string, string> = {
  UNCLOSED: 'Close it.',
  BAD_INDENT: 'Line it up with its neighbours, and check that every bracket above is closed.',
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and quote any value that holds ": ".',
  MULTILINE_IMPLICIT_KEY: 'Check the indentation, and that each key is followed by a colon and a space.',
  BAD_DQ_ESCAPE: 'Double the backslash, or use single quotes.',
  BAD_SCALAR_START: 'Put the value in quotes.',
};

/** What comes along when a manifest is pasted from a page or a chat. */
const PASTE_ARTIFACTS: [pattern: RegExp, what: string, fix: string][] = [
  [/^```/m, 'a Markdown fence', 'Remove it, and the one that closes it.'],
  [/^[- ]*(?:\w[\w./-]*:)?\u00a0/m, 'a no-break space', 'Replace it with a plain space.'],
  [/^[ \t]*\/\/ /m, 'a // comment', 'Remove it: JSON has no comments, and those of YAML begin with #.'],
];

/** The parser's own words say where it got lost. A likely cause is worth more to a reader. */
export function explain(text: string, offset: number, code: string, message: string): Unreadable {
  const lineStart = offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
  const template = templateIn(text, offset);
  if (template !== undefined) return unrenderedTemplate(template);
  const tab = /^ *\t/.exec(text.slice(lineStart));
  if (code === 'TAB_AS_INDENT' || (tab && !/^\s*\{/.test(text))) {
    const at = tab ? lineStart + tab[0].length - 1 : offset;
    return new Unreadable('tab-indentation', 'a tab in the indentation', { offset: at, fix: 'Indent with spaces.' });
  }
  for (const [pattern, what, fix] of PASTE_ARTIFACTS) {
    const at = text.search(pattern);
    // In YAML, one that is far from the fault may be within a block of text.
    const blamed = at === 0 || at === lineStart || (at !== -1 && /^\s*\{/.test(text));
    if (blamed) return new Unreadable('syntax', `not valid YAML or JSON: ${what}`, { offset: at, fix });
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
