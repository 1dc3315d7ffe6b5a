import { expect, it } from 'vitest';
import { workspace } from './command.test-kit';
import { loadPlugins } from './load-plugins';

it('loads files and packages from the working directory, in order', async () => {
  const { file, folder } = workspace();
  file('two.mjs', `export default async () => [{ name: 'a' }, { name: 'b' }];`);
  file('node_modules/only-esm/package.json', { type: 'module', exports: { import: './plugin.js' } });
  file('node_modules/only-esm/plugin.js', `export default { name: 'c' };`);
  expect(await loadPlugins({ plugin: ['two.mjs', 'only-esm'] }, folder)).toEqual([
    { name: 'a' },
    { name: 'b' },
    { name: 'c' },
  ]);
});

it.each(['./missing.mjs', 'missing-package'])('names %s when it is not there', async (module) => {
  await expect(loadPlugins({ plugin: [module] }, workspace().folder)).rejects.toMatchObject({
    code: 'invalid-argument',
    message: expect.stringContaining(`Cannot load --plugin ${module}`),
  });
});

it('gives a function its options, and no argument when there are none', async () => {
  const { file, folder } = workspace();
  for (const name of ['a=b.mjs', 'c.mjs']) file(name, `export default (...args) => ({ name: 'p', args });`);
  const flags = { plugin: ['a=b.mjs', 'c.mjs'], pluginOptions: ['a=b.mjs={"count":"x=2"}'] };
  expect((await loadPlugins(flags, folder)).map(({ args }) => args)).toEqual([[{ count: 'x=2' }], []]);
});

it.each([
  [['other.mjs={}'], 'as it was typed: p.mjs'],
  [['p.mjs={count: 2}'], 'is not JSON'],
  [['p.mjs=1', 'p.mjs=2'], 'given twice'],
  [['p.mjs={}'], 'not a function'],
])('refuses the options %j', async (pluginOptions, why) => {
  const { file, folder } = workspace();
  file('p.mjs', `export default { name: 'p' };`);
  await expect(loadPlugins({ plugin: ['p.mjs'], pluginOptions }, folder)).rejects.toThrow(why);
});
