import { setMaxListeners } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { read, tempFolder } from '../setup.test-kit';
import { parseMountPoints } from './mounts';
import { createRunner } from './shell';

const { signal } = new AbortController();
setMaxListeners(0, signal);

it('passes any words on as they are', async () => {
  const run = createRunner();
  const file = join(tempFolder(), 'out');
  const word = fc.string({ unit: fc.constantFrom(...'\'"$`\\ \n;&|*~#(){}aé世') });
  const check = async (words) => {
    await run(['sh', '-c', 'printf "%s\\0" "$@" >"$0"', file, ...words], signal);
    expect(read(file).split('\0').slice(0, -1)).toEqual(words);
  };
  await fc.assert(fc.asyncProperty(fc.array(word, { minLength: 1 }), check), { seed: 1, numRuns: 25 });
});

it('gives each of many commands its own result', async () => {
  const run = createRunner();
  const numbers = [...Array(20).keys()];
  const results = numbers.map((n) =>
    run(['sh', '-c', `echo "no. ${n}" >&2; exit ${n % 2}`], signal).catch((error) => error.message),
  );
  expect(await Promise.all(results)).toEqual(numbers.map((n) => (n % 2 ? `sh failed: no. ${n}` : undefined)));
});

it('holds nothing up behind a command that hangs, which an abort abandons', async () => {
  const run = createRunner();
  const flag = join(tempFolder(), 'waiting');
  writeFileSync(flag, '');
  const impatient = new AbortController();
  const hung = run(['sh', '-c', 'while [ -e "$0" ]; do sleep 0.1; done', flag], impatient.signal);
  await run(['true'], signal);
  impatient.abort(new Error('enough'));
  await expect(hung).rejects.toThrow('enough');
});

it('starts another shell when its own has ended', async () => {
  const run = createRunner();
  // A shell's `$$` is the same in its background jobs.
  await expect(run(['eval', 'kill $$; sleep 1'], signal)).rejects.toThrow('the shell that ran it has ended');
  await run(['true'], signal);
});

it('reads any mount point from the mount table', () => {
  const escape = (path) =>
    path.replace(/[ \t\n\\]/g, (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`);
  const path = fc.string({ unit: fc.constantFrom(...' \t\n\\/a040é') }).map((text) => `/${text}`);
  const check = (paths) => {
    const table = paths.map((each) => `36 35 98:0 / ${escape(each)} rw shared:1 - tmpfs tmpfs rw\n`).join('');
    expect(parseMountPoints(table)).toEqual(paths);
  };
  fc.assert(fc.property(fc.array(path), check), { seed: 1 });
});
