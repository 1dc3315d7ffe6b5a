// `JSON.parse` holds the event loop for 100 ms on a ConfigMap of 100,000 keys, and any tenant can make one.
import { setImmediate } from 'node:timers';

const PIECE_LENGTH = 64 * 1024;

/** An object or an array. */
type Members = Record<string, unknown>;

/** A part of a text, between the brackets that make it JSON by itself. */
interface Piece {
  text: string;
  /** The objects and arrays that it begins in, with no other member: `{"items":[{}]}`. Empty for the first piece. */
  within: string;
}

/** Gives what `JSON.parse` does. A long text is parsed in pieces, and each turn of the event loop parses one piece of one text. */
export async function parseJson(
  json: string,
  signal: AbortSignal,
  pieceLength: number = PIECE_LENGTH,
): Promise<unknown> {
  if (json.length <= pieceLength) return JSON.parse(json);
  const dueTurn = turn + json.length / pieceLength;
  let whole: Members | undefined;
  for (const { text, within } of piecesOf(json, pieceLength)) {
    await waitForTurn(dueTurn);
    signal.throwIfAborted();
    const piece = JSON.parse(text) as Members;
    if (within) append(whole!, piece, JSON.parse(within) as Members);
    else whole = piece;
  }
  return whole;
}

let turn = 0;
const waiting: { dueTurn: number; resolve: () => void }[] = [];

/** The text that would end first by itself goes first. So a short one overtakes, none waits for ever, and few are half parsed. */
function waitForTurn(dueTurn: number): Promise<void> {
  if (waiting.length === 0) setImmediate(giveTurn);
  return new Promise((resolve) => waiting.push({ dueTurn, resolve }));
}

function giveTurn(): void {
  turn++;
  waiting
    .sort((a, b) => a.dueTurn - b.dueTurn)
    .shift()!
    .resolve();
  if (waiting.length > 0) setImmediate(giveTurn);
}

/** Cuts at the first comma between members after each `length` characters. */
function* piecesOf(json: string, length: number): Generator<Piece> {
  /** Of each object or array that is open, the text from its name to its bracket: `"items":[`. */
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
function append(whole: Members, piece: Members, within: Members): void {
  for (;;) {
    const [continued] = Object.keys(within);
    const next: unknown = continued === undefined ? undefined : Array.isArray(whole) ? whole.at(-1) : whole[continued];
    for (const [key, value] of Object.entries(piece)) {
      if (key === continued) continue;
      if (Array.isArray(whole)) whole.push(value);
      // An assignment would lose a key named `__proto__`.
      else Object.defineProperty(whole, key, { value, enumerable: true, writable: true, configurable: true });
    }
    if (continued === undefined) return;
    [whole, piece, within] = [next, piece[continued], within[continued]] as [Members, Members, Members];
  }
}
