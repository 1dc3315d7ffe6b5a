import { expect, it } from 'vitest';
import { workspace } from './command.test-kit';
import { loadPlugins } from './load-plugins';

it('loads files and packages from the working directory, in order', async () => {
  const { file, folder } = workspace();
  file('two.mjs', `export default async () => [{ name: 'a' }, { name: 'b' }];`);
  file('node_modules/only-esm/package.json', { type: 'module', exports: { import: './plugin.js' } });
  file('node_modules/only-esm/plugin.js', `export default { name: 'c' };`);
  expect(await loadPlugins(['two.mjs', 'only-esm'], folder)).toEqual([{ name: 'a' }, { name: 'b' }, { name: 'c' }]);
});

it.each(['./missing.mjs', 'missing-package'])('names %s when it is not there', async (module) => {
  await expect(loadPlugins([module], workspace().folder)).rejects.toMatchObject({
    code: 'invalid-argument',
    message: expect.stringContaining(`Cannot load --plugin ${module}`),
  });
});
