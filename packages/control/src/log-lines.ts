import { StringDecoder } from 'node:string_decoder';
import type { LogEntry } from '@podwright/contracts';

export interface LogLine extends Omit<LogEntry, 'data'> {
  line: string;
}

/** A longer line is passed on in pieces, so that a container that never ends one costs bounded memory. */
export const MAX_LINE_CHARACTERS = 1024 * 1024;

/** Whole lines, without their ends. Each stream's pieces are joined apart from the other's. */
export async function* linesOf(entries: AsyncIterable<LogEntry>): AsyncIterable<LogLine> {
  const open = new Map<LogEntry['stream'], { decoder: StringDecoder; text: string; timestamp: string }>();
  for await (const { stream, timestamp, data } of entries) {
    const state = open.get(stream) ?? { decoder: new StringDecoder(), text: '', timestamp };
    open.set(stream, state);
    if (state.text === '') state.timestamp = timestamp;
    const pieces = state.decoder.write(data).split('\n');
    for (const [index, piece] of pieces.entries()) {
      state.text += piece;
      const ended = index < pieces.length - 1;
      if (!ended && state.text.length < MAX_LINE_CHARACTERS) continue;
      yield { stream, timestamp: state.timestamp, line: ended ? state.text.replace(/\r$/, '') : state.text };
      state.text = '';
      state.timestamp = timestamp;
    }
  }
  for (const [stream, { decoder, text, timestamp }] of open) {
    const line = text + decoder.end();
    if (line !== '') yield { stream, timestamp, line };
  }
}
