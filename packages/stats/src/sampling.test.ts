import { testHost } from '@podwright/testing';
import { expect, it } from 'vitest';
import { createLimiter, waitBriefly } from './sampling';

const never = () => new Promise(() => {});

it('runs a few jobs at once, and stops counting one that is slow', async () => {
  const host = testHost();
  const limit = createLimiter(host, 2, 5000);
  const started = [];
  for (const name of ['a', 'b', 'c', 'd', 'e']) void limit(() => (started.push(name), never()));
  await host.clock.advance(4999);
  expect(started).toEqual(['a', 'b']);
  await host.clock.advance(1);
  expect(started).toEqual(['a', 'b', 'c', 'd']);
});

it("rejects with the reason of an asker's signal", async () => {
  const reason = new Error('The caller left');
  await expect(waitBriefly(testHost(), [never()], AbortSignal.abort(reason))).rejects.toBe(reason);
});
