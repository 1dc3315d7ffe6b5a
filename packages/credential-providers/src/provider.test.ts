import { provide, sleep } from '@podwright/contracts';
import { KUBE_CLIENT } from '@podwright/kube-client';
import { pod, seconds, testHost } from '@podwright/testing';
import { expect, it } from 'vitest';
import { askAll } from './credential-providers';
import { createProvider } from './provider';

/** Each provider's fields are laid over both its configuration and its answer. It answers after `takesMs`. */
function providers(...list) {
  let tokens = 0;
  const accounts = { reader: { role: 'r', team: 't', other: 'o' }, writer: { role: 'w' }, plain: {} };
  const request = async (_, path) => ({ metadata: { uid: path, annotations: accounts[path.split('/').at(-1)] } });
  const token = async ({ audience }) => ({
    token: `${audience}-${++tokens}`,
    expiresAt: host.clock.now() + seconds(3600),
  });
  const host = testHost({ objects: { token }, services: [provide(KUBE_CLIENT, () => ({ request }))] });
  const requests = [];
  const made = list.map(({ name = 'cloud', takesMs = 0, server = '*.example', password, ...fields }) =>
    createProvider({ name, matchImages: ['*.example', 'docker.io'], ...fields }, host, async (_, asked) => {
      requests.push(asked);
      await sleep(host.clock, takesMs);
      return {
        cacheKeyType: 'Image',
        cacheMs: seconds(60),
        credentials: [{ server, username: name, password }],
        ...fields,
      };
    }),
  );
  /** The usernames that it has after `within` seconds, or nothing if it still waits. */
  async function ask(image, { within = 1, hasOthers = false, account = undefined, name = 'web' } = {}) {
    let answer;
    const context = { pod: pod({ serviceAccountName: account }, { name }), host, signal: host.signal, hasOthers };
    void askAll(made, image, context).then((found) => (answer = found.map(({ username }) => username)));
    await host.clock.advance(seconds(within));
    return answer;
  }
  return { host, requests, ask };
}

it.each([
  ['Image', ['r.example/a', 'r.example/b', 's.example/a']],
  ['Registry', ['r.example/a', 's.example/a']],
  ['Global', ['r.example/a']],
])('keeps an answer by %s until it expires', async (cacheKeyType, asked) => {
  const { ask, requests, host } = providers({ cacheKeyType });
  for (const image of ['r.example/a:1', 'r.example/a:2', 'r.example/b', 's.example/a'])
    expect(await ask(image)).toEqual(['cloud']);
  expect(requests.map(({ image }) => image)).toEqual(asked);
  await host.clock.advance(seconds(60));
  await ask('r.example/a');
  expect(requests).toHaveLength(asked.length + 1);
});

it('asks only about images that match, by their full names, and uses only the entries that cover them', async () => {
  const { ask, requests } = providers({});
  expect([await ask('other.test/app'), await ask('busybox:1')]).toEqual([[], []]);
  expect(requests).toEqual([{ image: 'docker.io/library/busybox' }]);
});

it('shares a run among pulls of one image, and keeps no answer whose duration is zero', async () => {
  const { ask, requests } = providers({ cacheMs: 0, takesMs: 1500 });
  expect([await ask('r.example/a'), await ask('r.example/a'), requests.length]).toEqual([undefined, ['cloud'], 1]);
  await ask('r.example/a');
  expect(requests).toHaveLength(2);
});

it('puts the most specific entry first, and then the earlier provider', async () => {
  const { ask } = providers(
    { name: 'first', takesMs: 10 },
    { name: 'second' },
    { name: 'exact', server: 'r.example/a' },
  );
  expect(await ask('r.example/a')).toEqual(['exact', 'first', 'second']);
});

it('waits for a slow provider only while there is nothing else to try', async () => {
  const slow = { takesMs: seconds(50) };
  expect(await providers(slow).ask('r.example/a', { within: 51 })).toEqual(['cloud']);
  expect(await providers(slow).ask('r.example/a', { within: 4, hasOthers: true })).toEqual([]);
  expect(await providers(slow, { name: 'quick' }).ask('r.example/a', { within: 4 })).toEqual(['quick']);
});

it('gives an answer that came too late to the next try, even one that may not be cached', async () => {
  const { ask, requests } = providers({ takesMs: seconds(8), cacheMs: 0 });
  expect(await ask('r.example/a', { within: 300, hasOthers: true })).toEqual([]);
  expect([await ask('r.example/a', { hasOthers: true }), requests.length]).toEqual([['cloud'], 1]);
});

const token = {
  audience: 'aud',
  requireServiceAccount: true,
  requiredAnnotations: ['role'],
  optionalAnnotations: ['team'],
};

it.each([
  ['ServiceAccount', ['aud-1', 'aud-3']],
  ['Token', ['aud-1', 'aud-2', 'aud-3']],
])("sends the pod's token, and splits the cache by %s", async (cacheType, sent) => {
  const { ask, requests } = providers({ cacheKeyType: 'Global', token: { ...token, cacheType } });
  for (const [name, account] of [
    ['a', 'reader'],
    ['a', 'reader'],
    ['b', 'reader'],
    ['c', 'writer'],
  ]) {
    expect(await ask('r.example/a', { name, account })).toEqual(['cloud']);
  }
  expect(requests.map(({ serviceAccountToken }) => serviceAccountToken)).toEqual(sent);
  expect(requests[0].serviceAccountAnnotations).toEqual({ role: 'r', team: 't' });
});

it('passes over a pod that lacks a required account or annotation', async () => {
  const { ask, requests } = providers({ token });
  expect([await ask('r.example/a'), await ask('r.example/a', { account: 'plain' }), requests]).toEqual([[], [], []]);
  expect(await providers({ token: { ...token, requireServiceAccount: false } }).ask('r.example/a')).toEqual(['cloud']);
});

it("refuses to keep one pod's token as its account's password", async () => {
  const { ask, host } = providers({ password: 'aud-1', token: { ...token, cacheType: 'ServiceAccount' } });
  expect(await ask('r.example/a', { account: 'reader' })).toEqual([]);
  expect(host.logged[0].fields.error).toContain('needs the cacheType Token');
});
