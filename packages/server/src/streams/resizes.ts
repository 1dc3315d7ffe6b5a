import type { Readable } from 'node:stream';

interface Size {
  columns: number;
  rows: number;
}

const LONGEST_MESSAGE = 256;

/**
 * The terminal sizes in a stream of `{"Width":80,"Height":24}`. It reads whether or not anyone listens, and keeps only
 * the newest size. What is not a size is skipped.
 */
export function readResizes(channel: Readable): AsyncIterable<Size> {
  let partial = '';
  let newest: Size | undefined;
  let ended = false;
  let wake = (): void => {};
  const end = (): void => {
    ended = true;
    wake();
  };
  channel.once('end', end).once('close', end);
  channel.on('data', (bytes: Buffer) => {
    const messages = (partial + bytes.toString('latin1')).split('}');
    partial = messages.pop()!.slice(-LONGEST_MESSAGE);
    for (const message of messages) newest = parseSize(message) ?? newest;
    wake();
  });

  return (async function* () {
    while (newest ?? !ended) {
      const size = newest;
      newest = undefined;
      if (size) yield size;
      else await new Promise<void>((resolve) => (wake = resolve));
    }
  })();
}

function parseSize(message: string): Size | undefined {
  // Go reads JSON keys in any case, and clients rely on it.
  const [columns, rows] = [/"width"\s*:\s*(\d+)/i, /"height"\s*:\s*(\d+)/i].map((key) =>
    Number(key.exec(message)?.[1]),
  );
  return columns! <= 0xffff && rows! <= 0xffff ? { columns: columns!, rows: rows! } : undefined;
}
