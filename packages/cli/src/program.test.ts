import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { runProbeCommand } from '@podwright/prober/command';
import { describe, expect, it } from 'vitest';
import { workspace } from './command.test-kit';
import { createProgram } from './program';

const read = (path) => readFileSync(new URL(`../../../${path}`, import.meta.url), 'utf8');
const flagsIn = (text) =>
  [...new Set(text.match(/(?<![\w-])--[a-z][a-z-]*/g))].filter((flag) => flag !== '--help').sort();
const rowsOf = (text) =>
  text
    .split('\n')
    .filter((line) => line.startsWith('| `'))
    .map((line) =>
      line
        .split('|')
        .slice(1, -1)
        .map((cell) => cell.trim()),
    );

describe('podwright', () => {
  it('prints the version that it is released as', async () => {
    expect(await workspace().podwright('--version')).toEqual({
      code: 0,
      out: `podwright ${JSON.parse(read('package.json')).version}\n`,
      err: '',
    });
  });

  it.each([
    [[], 'Usage:'],
    [['rum'], 'Did you mean run?'],
    [['run'], 'See podwright run --help'],
    [['\x1b[2J'], '\\x1b[2J'],
  ])('exits with 2 for %j', async (argv, why) => {
    expect(await workspace().podwright(...argv)).toMatchObject({ code: 2, err: expect.stringContaining(why) });
  });

  it.each([
    ['ex', 'explain exec'],
    ['run --runtime d', 'docker'],
    ['run pod.yaml --min-p', '--min-probe-period'],
    ['logs -o j', 'json'],
    ['logs w', 'web'],
    ['probe --att', '--attempt-timeout'],
    ['probe --he', '--header --help'],
    ['probe -o j', 'json'],
    ['completion z', 'zsh'],
    ['run po', ''],
  ])('completes "%s" in bash', async (typed, word) => {
    const { out } = await workspace().podwright('completion', 'bash');
    const ask = `podwright() { echo web; }; COMP_WORDS=(podwright ${typed}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _podwright`;
    expect(execFileSync('bash', { input: `${out}\n${ask}; echo -n "\${COMPREPLY[*]}"`, encoding: 'utf8' })).toBe(word);
  });
});

describe('docs/command-line.md', () => {
  const sections = read('docs/command-line.md').split(/^## /m);
  const documented = (name) => {
    const tables = sections.filter((section) => section.split('\n')[0].includes(`\`${name}\``)).flatMap(rowsOf);
    return flagsIn(tables.map(([flags]) => flags).join(' '));
  };
  const commands = createProgram({}, () => {}).commands.filter((command) => command.name() !== 'probe');

  it.each(commands.map((command) => [command.name(), command]))('has exactly the flags of %s', (name, command) => {
    expect(sections.some((section) => section.startsWith(`\`${name}\``))).toBe(true);
    expect(documented(name)).toEqual(
      command.options
        .filter(({ hidden }) => !hidden)
        .map(({ long }) => long)
        .sort(),
    );
  });

  it('has exactly the flags of probe', async () => {
    let help = '';
    await runProbeCommand(['--help'], { stdout: { write: (text) => (help += text) } });
    expect(documented('probe')).toEqual(flagsIn(help));
  });
});
