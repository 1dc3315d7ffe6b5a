import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { readResizes } from './resizes';

it('ends on the last size, whatever came before it and however it is cut', async () => {
  const property = fc.asyncProperty(
    fc.string(),
    fc.nat(0xffff),
    fc.nat(0xffff),
    fc.integer({ min: 1, max: 40 }),
    async (noise, columns, rows, step) => {
      const channel = new PassThrough();
      const resizes = readResizes(channel);
      const text = `${noise}}{"Width":1,"Height":1}\n{"height": ${rows}, "width": ${columns}}{"Width":70000,"Height":1}`;
      for (let at = 0; at < text.length; at += step) channel.write(text.slice(at, at + step));
      channel.end();
      let last;
      for await (const size of resizes) last = size;
      expect(last).toEqual({ columns, rows });
    },
  );
  await fc.assert(property, { seed: 1 });
});
