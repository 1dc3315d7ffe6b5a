/** The text of one document. */
export interface DocumentText {
  text: string;
  /** The line of the file that it begins on. */
  line: number;
}

/** Documents are cut apart before they are parsed, as kubectl does it, so a fault in one hides none in another. */
export function* splitDocuments(text: string): Generator<DocumentText> {
  let line = 1;
  let counted = 0;
  for (const [start, end] of jsonStream(text) ?? yamlStream(text)) {
    for (; counted < start; counted++) if (text[counted] === '\n') line++;
    const document = text.slice(start, end);
    if (/\S/.test(document)) yield { text: document, line };
  }
}

type Range = [start: number, end: number];

function* yamlStream(text: string): Generator<Range> {
  let start = 0;
  for (const separator of text.matchAll(/(?<=^|\n)---[ \t]*(?:#[^\n]*)?(?:\n|$)/g)) {
    yield [start, separator.index];
    start = separator.index + separator[0].length;
  }
  yield [start, text.length];
}

/** JSON objects one after another, as `jq` prints them. Nothing if the text is anything else. */
function jsonStream(text: string): Iterable<Range> | undefined {
  if (!/^\s*\{\s*"/.test(text)) return undefined;
  let end = 0;
  for (const range of bracedRanges(text)) end = range[1];
  return /\S/.test(text.slice(end)) ? undefined : bracedRanges(text);
}

/** Stops at the first thing between two objects that is not white space. */
function* bracedRanges(text: string): Generator<Range> {
  let start = 0;
  let depth = 0;
  let quoted = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at]!;
    if (quoted) {
      if (character === '\\') at++;
      else if (character === '"') quoted = false;
    } else if (character === '{') {
      if (depth++ === 0) start = at;
    } else if (depth === 0) {
      if (!' \t\n'.includes(character)) return;
    } else if (character === '"') quoted = true;
    else if (character === '}' && --depth === 0) yield [start, at + 1];
  }
}
