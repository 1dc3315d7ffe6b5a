import { copyFileSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pod } from '@podwright/testing';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { startHost, put, tempFolder } from '../host.test-kit';
import { fileCheckpoints } from './file-checkpoints';
import { decodeCheckpoint, encodeCheckpoint } from './format';

vi.mock('node:fs/promises', { spy: true });

const checkpoint = (uid, sections = {}) => ({ source: 'api', pod: pod({}, { uid }), sections });

async function open(directory = join(tempFolder(), 'checkpoints')) {
  const node = startHost();
  const plugin = fileCheckpoints({ directory });
  await plugin.start(node.host);
  return { ...node, directory, store: plugin.checkpoints };
}

describe('the checkpoint store', () => {
  it("gives the next agent each pod's last checkpoint, from files that only their owner reads", async () => {
    const { store, directory } = await open();
    expect(await store.load()).toEqual([]);
    for (const each of [checkpoint('a', { n: 1 }), checkpoint('b'), checkpoint('a', { n: 2 })]) await store.save(each);
    await store.remove('b');
    await store.remove('b');
    expect(await (await open(directory)).store.load()).toEqual([checkpoint('a', { n: 2 })]);
    expect([directory, join(directory, 'a.json')].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  });

  it("keeps the node's state in a file that is no pod's, and sets a damaged one aside", async () => {
    const { store, directory } = await open();
    expect(await store.loadNodeState()).toEqual({});
    await store.saveNodeState({ widgets: ['w0'] });
    const next = await open(directory);
    expect([await next.store.loadNodeState(), await next.store.load()]).toEqual([{ widgets: ['w0'] }, []]);
    expect(readdirSync(directory)).toEqual(['node-state']);
    put(join(directory, 'node-state'), '{"format":1,');
    expect(await next.store.loadNodeState()).toEqual({});
    expect(readdirSync(directory)).toEqual([expect.stringMatching(/^node-state\.set-aside-/)]);
  });

  it('opens a checkpoint of format 1', async () => {
    const directory = tempFolder();
    copyFileSync(new URL('../../fixtures/checkpoint-format-1.json', import.meta.url), join(directory, 'web-1.json'));
    expect(await (await open(directory)).store.load()).toMatchObject([
      { source: 'api', pod: { metadata: { uid: 'web-1' } }, sections: { example: { count: 3 } } },
    ]);
  });

  const good = encodeCheckpoint(checkpoint('a', { restarts: 1 }));
  describe.each([
    ['empty', '', /cut off/],
    ['cut off', good.slice(0, 90), /cut off/],
    ['damaged', good.replace('"restarts":1', '"restarts":7'), /checksum/],
    ['newer', good.replace('"format":1', '"format":2'), /format 2/],
    ['of another shape', '[1]', /not a checkpoint/],
    ['of another pod', encodeCheckpoint(checkpoint('b')), /another pod/],
  ])('with a file that is %s', (_, text, why) => {
    it.each([
      ['loading', (store) => store.load()],
      ['saving', (store) => store.save(checkpoint('a'))],
      ['removing', (store) => store.remove('a')],
    ])('reports it and sets it aside when %s', async (_, act) => {
      const { store, directory, warnings } = await open();
      put(join(directory, 'a.json'), text);
      await act(store);
      const aside = readdirSync(directory).filter((name) => name.includes('set-aside'));
      expect(aside.map((name) => readFileSync(join(directory, name), 'utf8'))).toEqual([text]);
      expect(warnings).toEqual([expect.stringMatching(why)]);
    });
  });

  it('loads the rest past an unreadable file and a half-written draft, and reports once it has a log', async () => {
    const directory = tempFolder();
    put(join(directory, 'a.json'), good);
    put(join(directory, 'a.json.tmp'), good.slice(0, 9));
    mkdirSync(join(directory, '0.json'));
    const plugin = fileCheckpoints({ directory });
    expect(await plugin.checkpoints.load()).toEqual([checkpoint('a', { restarts: 1 })]);
    const { host, warnings } = startHost();
    await plugin.start(host);
    expect(warnings).toEqual([expect.stringContaining('EISDIR')]);
    expect(readdirSync(directory)).not.toContain('a.json.tmp');
  });

  it('names the running pods that have no checkpoint', async () => {
    const directory = tempFolder();
    put(join(directory, 'a.json'), good);
    const { host, clock, place, warnings } = startHost();
    await Promise.all([place('a'), place('lost'), place('ended', { running: false })]);
    await clock.advance(1);
    const plugin = fileCheckpoints({ directory });
    plugin.start(host);
    await plugin.checkpoints.load();
    await expect.poll(() => warnings).toEqual([expect.stringMatching(/no checkpoint .*: default\/lost$/)]);
  });

  it('leaves the old checkpoint whole when the disk fills in the middle of a write', async () => {
    const { store, directory } = await open();
    await store.save(checkpoint('a', { n: 1 }));
    vi.mocked(writeFile).mockImplementationOnce(async (file, text) => {
      put(file, text.slice(0, 20));
      throw Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });
    });
    await expect(store.save(checkpoint('a', { n: 2 }))).rejects.toThrow(/a\.json: no space left/);
    expect(readdirSync(directory)).toEqual(['a.json']);
    expect(await (await open(directory)).store.load()).toEqual([checkpoint('a', { n: 1 })]);
  });

  it('keeps any UID apart from the others, and inside its folder', async () => {
    const parent = tempFolder();
    const { store, directory } = await open(join(parent, 'in'));
    const drawn = fc.sample(fc.string({ unit: 'binary', minLength: 1 }), { seed: 1, numRuns: 50 });
    const uids = [...new Set(['../out', '..', 'a/b', 'A', 'a', 'a\0', '\ud800', '\ud801', 'x'.repeat(300), ...drawn])];
    for (const uid of uids) await store.save(checkpoint(uid));
    expect(readdirSync(parent)).toEqual(['in']);
    expect((await (await open(directory)).store.load()).map(({ pod }) => pod.metadata.uid).sort()).toEqual(uids.sort());
  });
});

describe('the checkpoint format', () => {
  it('reads back whatever JSON a section holds', () => {
    const property = fc.property(fc.jsonValue({ stringUnit: 'binary' }), (value) => {
      const written = checkpoint('a', { value });
      expect(JSON.stringify(decodeCheckpoint(encodeCheckpoint(written)))).toBe(JSON.stringify(written));
    });
    fc.assert(property, { seed: 1 });
  });

  it('gives the same checkpoint or a coded error for any edit, and for any text', () => {
    const original = checkpoint('a', { n: 1 });
    const text = encodeCheckpoint(original);
    const edited = fc
      .tuple(fc.nat(text.length), fc.nat(40), fc.string({ maxLength: 3 }))
      .map(([at, cut, insert]) => text.slice(0, at) + insert + text.slice(at + cut));
    const property = fc.property(fc.oneof(edited, fc.json(), fc.string()), (input) => {
      let read;
      try {
        read = decodeCheckpoint(input);
      } catch (error) {
        return void expect(['corrupt-data', 'unsupported']).toContain(error.code);
      }
      expect(read).toEqual(original);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});
