import { isUtf8 } from 'node:buffer';
import { Unreadable } from '../diagnostic';

export interface DecodedText {
  /** With no byte-order mark, and `\n` for every line's end. */
  text: string;
  /** Whether bytes that are not UTF-8 were replaced, as kubectl replaces them. */
  lossy: boolean;
}

/** UTF-8, or UTF-16 behind a byte-order mark, which is what PowerShell's `>` writes. */
export function decodeText(bytes: Uint8Array): DecodedText {
  const [first, second] = bytes;
  const encoding = first === 0xff && second === 0xfe ? 'utf-16le' : first === 0xfe && second === 0xff ? 'utf-16be' : '';
  const text = new TextDecoder(encoding || 'utf-8').decode(bytes);
  if (text.slice(0, 4).includes('\0')) {
    throw new Unreadable('encoding', 'this is not UTF-8, nor UTF-16 with a byte-order mark', {
      fix: 'Save it as UTF-8.',
    });
  }
  return { text: text.includes('\r') ? withLineFeeds(text) : text, lossy: !encoding && !isUtf8(bytes) };
}

// In place on the bytes, because `replace` holds every match on the heap at once.
function withLineFeeds(text: string): string {
  const [CR, LF] = [13, 10];
  const bytes = Buffer.from(text);
  let length = 0;
  for (let at = 0; at < bytes.length; at++) {
    if (bytes[at] !== CR) bytes[length++] = bytes[at]!;
    else if (bytes[at + 1] !== LF) bytes[length++] = LF;
  }
  return bytes.toString('utf8', 0, length);
}
