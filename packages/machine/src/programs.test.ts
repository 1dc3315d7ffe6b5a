import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { never, tempFolder } from './folder.test-kit';
import { runProgram } from './programs';

it('passes any words on as they are', async () => {
  const file = join(tempFolder(), 'out');
  const word = fc.string({ unit: fc.constantFrom(...'\'"$`\\ \n;&|*~#(){}aé世') });
  const check = async (words) => {
    await runProgram(['sh', '-c', 'printf "%s\\0" "$@" >"$0"', file, ...words], never());
    expect(readFileSync(file, 'utf8').split('\0').slice(0, -1)).toEqual(words);
  };
  await fc.assert(fc.asyncProperty(fc.array(word, { minLength: 1 }), check), { seed: 1, numRuns: 25 });
});

it('gives each of many commands its own result', async () => {
  const numbers = [...Array(20).keys()];
  const results = numbers.map((n) =>
    runProgram(['sh', '-c', `echo "no. ${n}" >&2; exit ${n % 2}`], never()).catch((error) => error.message),
  );
  expect(await Promise.all(results)).toEqual(numbers.map((n) => (n % 2 ? `sh failed: no. ${n}` : `no. ${n}`)));
});

it('holds nothing up behind a command that hangs, which an abort kills', async () => {
  const file = join(tempFolder(), 'pid');
  const controller = new AbortController();
  const hung = runProgram(['sh', '-c', 'echo $$ >"$0.tmp"; mv "$0.tmp" "$0"; exec sleep 600', file], controller.signal);
  await runProgram(['true'], never());
  await vi.waitUntil(() => existsSync(file), { timeout: 20_000 });
  controller.abort(new Error('enough'));
  await expect(hung).rejects.toThrow('enough');
  await vi.waitFor(() => expect(() => process.kill(Number(readFileSync(file, 'utf8')), 0)).toThrow('ESRCH'), 20_000);
});

it('starts another shell when its own has ended', async () => {
  // A shell's `$$` is the same in its background jobs.
  await expect(runProgram(['eval', 'kill $$; sleep 5'], never())).rejects.toThrow('the shell that ran it has ended');
  expect(await runProgram(['echo', 'again'], never())).toBe('again');
});
