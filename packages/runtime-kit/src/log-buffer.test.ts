import { createManualClock } from '@podwright/testing';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { createLogBuffer } from './log-buffer';

const { signal } = new AbortController();

async function textOf(entries) {
  let text = '';
  for await (const { data } of entries) text += data;
  return text;
}

it('gives the last lines however the writes were cut', async () => {
  const write = fc.string({ unit: fc.constantFrom('a', 'b', '\n'), minLength: 1 });
  const property = fc.asyncProperty(fc.array(write), fc.nat(8), async (writes, tail) => {
    const output = createLogBuffer({ clock: createManualClock(), maxBytes: Infinity });
    for (const text of writes) output.append('stdout', Buffer.from(text));
    const lines = writes.join('').match(/[^\n]*\n|[^\n]+/g) ?? [];
    expect(await textOf(output.read({ tail, signal }))).toBe(lines.slice(Math.max(0, lines.length - tail)).join(''));
  });
  await fc.assert(property, { seed: 1 });
});

const numbered = (count) => Array.from({ length: count }, (_, line) => `line ${line}\n`).join('');
const NOTICE = /^\[podwright: dropped (\d+) lines.*\]\n$/;

function newBuffer(options) {
  const clock = createManualClock();
  const output = createLogBuffer({ clock, maxBytes: 4096, ...options });
  const write = (text) => text.match(/[^]{1,100}/g).forEach((part) => output.append('stdout', Buffer.from(part)));
  return { clock, output, write };
}

it('keeps all that a follower has yet to read, and then only the newest', async () => {
  const { clock, output, write } = newBuffer();
  write('first\n');
  const follower = output.read({ follow: true, signal })[Symbol.asyncIterator]();
  await follower.next();
  write(numbered(5000));
  output.end();
  await clock.advance(60_000);
  expect(await textOf(follower)).toBe(numbered(5000));
  expect(await textOf(output.read({ signal }))).toMatch(/^\[podwright: dropped 4\d+ lines.*\n(line 4\d{3}\n)+$/);
});

it('keeps everything for a first reader that comes within ten seconds', async () => {
  const [early, late] = [newBuffer(), newBuffer()];
  for (const { write } of [early, late]) write(numbered(5000));
  await early.clock.advance(9999);
  await late.clock.advance(10_000);
  expect(await textOf(early.output.read({ signal }))).toBe(numbered(5000));
  expect(await textOf(late.output.read({ signal }))).toMatch(/^\[podwright: dropped/);
  expect(early.clock.pendingTimers()).toBe(0);
});

it('keeps nothing for a reader whose signal has aborted', async () => {
  const { output, write } = newBuffer();
  const leaving = new AbortController();
  write('first\n');
  await output.read({ follow: true, signal: leaving.signal })[Symbol.asyncIterator]().next();
  write(numbered(5000));
  leaving.abort();
  expect((await textOf(output.read({ signal }))).length).toBeLessThan(4096);
});

it('past the bound, gives each line whole or counts it as dropped, however writes and reads interleave', async () => {
  const step = fc.record({ writes: fc.array(fc.integer({ min: 1, max: 40 }), { maxLength: 12 }), reads: fc.nat(3) });
  let drops = 0;
  const property = fc.asyncProperty(fc.array(step, { maxLength: 20 }), async (steps) => {
    const { output } = newBuffer({ maxBytes: 0, maxBacklogBytes: 1200 });
    const follower = output.read({ follow: true, signal })[Symbol.asyncIterator]();
    const got = [];
    // As a printer of lines does, it stalls only after a whole line.
    async function readLine() {
      let line = '';
      for (let next; !line.endsWith('\n') && !(next = await follower.next()).done;) line += next.value.data;
      return line && got.push(line);
    }
    let rest = numbered(1200);
    const write = (length) => {
      output.append('stdout', Buffer.from(rest.slice(0, length)));
      rest = rest.slice(length);
    };
    for (const { writes, reads } of steps) {
      writes.forEach(write);
      write(50);
      for (let count = 0; count < reads; count++) await readLine();
    }
    write(rest.length);
    output.end();
    while (await readLine());

    let expected = 0;
    for (const line of got) {
      const dropped = Number(NOTICE.exec(line)?.[1] ?? 0);
      if (!dropped) expect(line).toBe(`line ${expected}\n`);
      expected += dropped || 1;
      drops += dropped;
    }
    expect(expected).toBe(1200);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
  expect(drops).toBeGreaterThan(0);
});

it('ends a line that it had begun to give when the rest is dropped', async () => {
  const { output, write } = newBuffer({ maxBytes: 0, maxBacklogBytes: 0 });
  const follower = output.read({ follow: true, signal })[Symbol.asyncIterator]();
  write('beg');
  await follower.next();
  for (const text of ['un\nlo', 'st\nkept\n']) write(text);
  output.end();
  expect(await textOf(follower)).toBe('\n[podwright: dropped 2 lines that were not read in time]\nkept\n');
});
