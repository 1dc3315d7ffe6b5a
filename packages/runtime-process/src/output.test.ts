import { createManualClock } from '@podwright/testing';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { createOutput } from './output';

const { signal } = new AbortController();

async function textOf(entries) {
  let text = '';
  for await (const { data } of entries) text += data;
  return text;
}

it('gives the last lines however the writes were cut', async () => {
  const write = fc.string({ unit: fc.constantFrom('a', 'b', '\n'), minLength: 1 });
  const property = fc.asyncProperty(fc.array(write), fc.nat(8), async (writes, tail) => {
    const output = createOutput({ clock: createManualClock(), maxBytes: Infinity });
    for (const text of writes) output.append('stdout', Buffer.from(text));
    const lines = writes.join('').match(/[^\n]*\n|[^\n]+/g) ?? [];
    expect(await textOf(output.read({ tail, signal }))).toBe(lines.slice(Math.max(0, lines.length - tail)).join(''));
  });
  await fc.assert(property, { seed: 1 });
});

it('keeps only the newest output, and a follower that fell behind goes on from there', async () => {
  const output = createOutput({ clock: createManualClock(), maxBytes: 4096 });
  output.append('stdout', Buffer.from('first\n'));
  const follower = output.read({ follow: true, signal })[Symbol.asyncIterator]();
  expect(String((await follower.next()).value.data)).toBe('first\n');
  for (let line = 0; line < 1000; line++) output.append('stdout', Buffer.from(`${line}\n`));
  output.end();

  const kept = await textOf(output.read({ signal }));
  expect(kept).toMatch(/^9\d\d\n[^]*\n999\n$/);
  expect(await textOf(follower)).toBe(kept);
});
