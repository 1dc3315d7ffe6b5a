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
  // A slice at a time: the matches of a whole file of line ends would not fit in the heap.
  const withLineFeeds = text.replace(/[^]{1,65536}\n?/g, (slice) => slice.split(/\r\n?/).join('\n'));
  return { text: withLineFeeds, lossy: !encoding && !isUtf8(bytes) };
}
