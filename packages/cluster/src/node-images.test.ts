import { testHost } from '@podwright/testing';
import { expect, it } from 'vitest';
import { nodeImages } from './node-images';

const image = (id, sizeBytes, names = [id]) => ({ id, sizeBytes, names });

async function start(list, options?) {
  const host = testHost({ runtime: { images: { list } } as never });
  const plugin = nodeImages(options);
  const started = plugin.start(host);
  await host.clock.advance(1000);
  await started;
  return { host, plugin, names: () => host.nodeReport.get().images.map(({ names }) => names.join()) };
}

it('reports the largest images that have names, with five names at most and digests first', async () => {
  const many = image('many', 9, ['e', 'd', 'c', 'b', 'a', 'z@sha256:1']);
  const { names } = await start(async () => [image('small', 1), many, image('bare', 7, []), image('mid', 5)], {
    maxImages: 2,
  });
  expect(names()).toEqual(['z@sha256:1,a,b,c,d', 'mid']);
});

it('sees a pull at once, and a removal within 30 s', async () => {
  const images = [image('a', 2)];
  const { host, plugin, names } = await start(async () => [...images]);
  images.push(image('b', 1));
  plugin.observe({ type: 'runtime-call', operation: 'pull', durationMs: 1, failed: false, pulledImageId: 'b' });
  await host.clock.advance(0);
  expect(names()).toEqual(['a', 'b']);
  images.shift();
  await host.clock.advance(30_000);
  expect(names()).toEqual(['b']);
});

it('starts while the runtime hangs', async () => {
  expect((await start(() => new Promise(() => {}))).names()).toEqual([]);
});
