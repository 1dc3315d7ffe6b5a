// `JSON.parse` holds the event loop for 100 ms on a ConfigMap of 100,000 keys, and any tenant can make one.
import { setImmediate } from 'node:timers/promises';

const PIECE_LENGTH = 64 * 1024;

type Container = Record<string, unknown>;

/** A part of a text, between the brackets that make it JSON by itself. */
interface Piece {
  text: string;
  /** The containers that it begins in, with no other member: `{"items":[{}]}`. Empty for the first piece. */
  within: string;
}

let lastTurn: Promise<void> = Promise.resolve();

/** A turn of the event loop in which no other piece is parsed, however many texts have come at once. */
const nextTurn = (): Promise<void> => (lastTurn = lastTurn.then(() => setImmediate()));

/** Gives what `JSON.parse` does. A long text is parsed in pieces, one in each turn of the event loop. */
export async function parseJson(json: string, pieceLength: number = PIECE_LENGTH): Promise<unknown> {
  if (json.length <= pieceLength) return JSON.parse(json);
  let whole: Container | undefined;
  for (const { text, within } of piecesOf(json, pieceLength)) {
    await nextTurn();
    const piece = JSON.parse(text) as Container;
    if (within) append(whole!, piece, JSON.parse(within) as Container);
    else whole = piece;
  }
  return whole;
}

/** Cuts at the first comma between members after each `length` characters. */
function* piecesOf(json: string, length: number): Generator<Piece> {
  /** Of each container that is open, the text from its name to its bracket: `"items":[`. */
  const open: string[] = [];
  let [pieceAt, memberAt, prefix, within] = [0, 0, '', ''];
  for (let at = 0; at < json.length; at++) {
    const char = json[at];
    if (char === '"') at = endOfString(json, at);
    else if (char === '}' || char === ']') open.pop();
    else if (char === '{' || char === '[') {
      open.push(json.slice(memberAt, at + 1));
      memberAt = at + 1;
    } else if (char === ',') {
      memberAt = at + 1;
      if (at - pieceAt < length || open.length === 0) continue;
      const suffix = open.reduceRight((closing, each) => closing + (each.endsWith('{') ? '}' : ']'), '');
      yield { text: prefix + json.slice(pieceAt, at) + suffix, within };
      pieceAt = memberAt;
      prefix = open.join('');
      within = prefix + suffix;
    }
  }
  yield { text: prefix + json.slice(pieceAt), within };
}

function endOfString(json: string, start: number): number {
  let at = start + 1;
  while (at < json.length && json[at] !== '"') at += json[at] === '\\' ? 2 : 1;
  return at;
}

/** At each depth, the member that `within` has goes on from the last piece, and the others are new. */
function append(whole: Container, piece: Container, within: Container): void {
  for (;;) {
    const [continued] = Object.keys(within);
    const next = continued === undefined ? undefined : Array.isArray(whole) ? whole.at(-1) : whole[continued];
    for (const [key, value] of Object.entries(piece)) {
      if (key === continued) continue;
      if (Array.isArray(whole)) whole.push(value);
      // An assignment would lose a key named `__proto__`.
      else Object.defineProperty(whole, key, { value, enumerable: true, writable: true, configurable: true });
    }
    if (continued === undefined) return;
    [whole, piece, within] = [next, piece[continued], within[continued]] as [Container, Container, Container];
  }
}
