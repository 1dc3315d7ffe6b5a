import type { FileHandle } from 'node:fs/promises';
import { LINE_FEED, MAX_HEADER_BYTES, parseHeader } from './format';

const BLOCK_BYTES = 64 * 1024;

/** The records from the last to the first, with the bytes that each begins with. The first may be empty or unfinished. */
async function* recordsBackward(file: FileHandle): AsyncIterable<{ offset: number; head: Buffer }> {
  const { size } = await file.stat();
  const block = Buffer.alloc(BLOCK_BYTES + MAX_HEADER_BYTES);
  let end = size;
  do {
    const start = Math.max(0, end - BLOCK_BYTES);
    const { bytesRead } = await file.read(block, 0, block.length, start);
    const bytes = block.subarray(0, bytesRead);
    for (let index = end - start; index >= 0; index--) {
      const beginsRecord = index > 0 ? bytes[index - 1] === LINE_FEED : start === 0;
      if (beginsRecord) yield { offset: start + index, head: bytes.subarray(index) };
    }
    end = start;
  } while (end > 0);
}

/** The offset at which the last `count` lines begin. A last line that is still open counts as one. */
export async function findTail(file: FileHandle, count: number): Promise<number> {
  let lines = 0;
  let after: number | undefined;
  for await (const { offset, head } of recordsBackward(file)) {
    if (after !== undefined) {
      const endsLine = lines === 0 || (parseHeader(head)?.endsLine ?? true);
      if (endsLine && ++lines > count) return after;
    }
    after = offset;
  }
  return 0;
}
