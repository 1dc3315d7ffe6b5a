import { json } from 'node:stream/consumers';
import { PodwrightError } from '@podwright/contracts';
import type { Engine, Request } from './engine';

const MAX_LINE_LENGTH = 16 * 2 ** 20;

export async function requestJson<T>(engine: Engine, request: Request, signal: AbortSignal): Promise<T> {
  return (await json(await engine.open(request, signal))) as T;
}

/** The objects of an event or pull stream, which has one a line. */
export async function* jsonLines<T>(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<T> {
  const decoder = new TextDecoder();
  let pending = '';
  for await (const chunk of chunks) {
    const lines = decoder.decode(chunk, { stream: true }).split('\n');
    lines[0] = pending + lines[0];
    pending = lines.pop()!;
    if (pending.length > MAX_LINE_LENGTH)
      throw new PodwrightError('limit-exceeded', 'Docker sent a line of over 16 MiB');
    for (const line of lines) if (line.trim()) yield parse<T>(line);
  }
  if (pending.trim()) yield parse<T>(pending);
}

function parse<T>(line: string): T {
  try {
    return Object(JSON.parse(line)) as T;
  } catch (cause) {
    throw new PodwrightError('corrupt-data', 'Docker sent a line that is not JSON', { cause });
  }
}
