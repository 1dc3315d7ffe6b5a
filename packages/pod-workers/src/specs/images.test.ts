import { describe, expect, it } from 'vitest';
import { container, hang, pod, startNode } from './node.test-kit';

const using = (name, fields) => pod({ containers: [container('app', fields)] }, { name, uid: name });
const waiting = (node, uid) => node.container('app', uid).state.waiting?.reason;

describe('an image that took credentials to pull', () => {
  /** A pod's password is its name, without digits. The registry takes `owner` and `partner`, unless it is public. */
  async function startRegistry(options) {
    const registry = { pulls: [], isPublic: false, afterPull: () => {} };
    const pullCredentials = async ({ metadata: { name } }) =>
      name.startsWith('anonymous') ? [] : [{ server: 'registry', password: name.replace(/\d/g, '') }];
    const runtime = ({ images }) => ({
      images: {
        ...images,
        async pull(name, options) {
          registry.pulls.push(options.sandbox.pod.name);
          if (!registry.isPublic && !['owner', 'partner'].includes(options.credentials?.password))
            throw new Error('401');
          const image = await images.pull(name, options);
          await registry.afterPull();
          return image;
        },
      },
    });
    return [await startNode([], { runtime, setup: () => ({ pullCredentials }), ...options }), registry];
  }

  it.each([false, true])('is kept from pods that could not pull it (new agent: %s)', async (isRestarted) => {
    const [node, { pulls }] = await startRegistry();
    await node.put(using('owner'));
    if (isRestarted) await node.restart();
    for (const name of ['owner2', 'partner', 'partner2', 'stranger', 'anonymous']) await node.put(using(name));
    await node.put(using('stranger2', { imagePullPolicy: 'Never' }));
    expect(pulls).toEqual(['owner', 'partner', 'stranger', 'anonymous']);
    expect(['owner2', 'partner2', 'stranger', 'anonymous', 'stranger2'].map((uid) => waiting(node, uid))).toEqual([
      ...[undefined, undefined],
      ...['ErrImagePull', 'ErrImagePull', 'ErrImageNeverPull'],
    ]);
    expect(node.disk.node).not.toMatch(/owner|partner/);
  });

  it('is kept from them though the agent stopped before the pull had returned', async () => {
    const [node, registry] = await startRegistry();
    registry.afterPull = hang;
    await node.put(using('owner'));
    await node.remove('owner');
    await node.restart();
    for (const name of ['stranger', 'anonymous']) await node.put(using(name));
    expect(node.story()).toEqual([]);
  });

  it('is for all once a pod has pulled it with none', async () => {
    const [node, registry] = await startRegistry();
    registry.isPublic = true;
    for (const name of ['owner', 'anonymous', 'stranger']) await node.put(using(name));
    expect([registry.pulls, node.story().length]).toEqual([['owner', 'anonymous'], 3]);
  });

  it('stays for all if it was on the machine before', async () => {
    const [node, { pulls }] = await startRegistry();
    await node.memory.runtime.images.pull('app:1', { signal: new AbortController().signal });
    await node.put(using('owner', { imagePullPolicy: 'Always' }));
    await node.put(using('stranger'));
    expect([pulls, node.isReady('stranger')]).toEqual([['owner'], true]);
  });
});

it('pulls five images at once, and one that hangs gives up its place after a minute', async () => {
  const began = [];
  const node = await startNode([], { pull: () => (began.push(node.now()), hang()) });
  for (let index = 0; index < 7; index++) await node.put(using(`pod${index}`, { image: `app:${index}` }));
  await node.wait(100);
  expect(began).toEqual([0, 0, 0, 0, 0, 60, 60]);
});
