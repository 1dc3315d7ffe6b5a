import { expect, it, vi } from 'vitest';
import { createImageAccess } from './image-access';

it('asks the runtime about a bounded number of cancelled pulls, and keeps what older ones brought private', async () => {
  const { signal } = new AbortController();
  const find = vi.fn(async (name) => (name === 'app:0' && pulled ? { id: 'brought' } : undefined));
  let [pulled, cancellation] = [false, new AbortController()];
  const pull = async () => {
    pulled = true;
    cancellation.abort();
    throw new Error('cancelled');
  };
  const access = createImageAccess({ images: { find, pull } }, undefined);
  for (let tag = 0; tag < 100; tag++) {
    cancellation = new AbortController();
    const options = { credentials: { server: 'registry', username: 'tenant' }, signal: cancellation.signal };
    await expect(access.pull(`app:${tag}`, options)).rejects.toThrow('cancelled');
  }
  find.mockClear();
  expect(await access.allows({ id: 'brought' }, async () => [], signal)).toBe(false);
  expect(find.mock.calls.length).toBeLessThan(20);
});
