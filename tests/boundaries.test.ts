import { ESLint } from 'eslint';
import tseslint from 'typescript-eslint';
import { expect, it } from 'vitest';
import { ROOT } from '../tools/build/workspace';

// The project's own configuration, less the type information that a file which is not on disk cannot have.
const eslint = new ESLint({ cwd: ROOT, overrideConfig: tseslint.configs.disableTypeChecked });

async function lint(name, code) {
  const [{ messages }] = await eslint.lintText(code, { filePath: `packages/${name}/src/new-file.ts` });
  return messages.map(({ severity, message }) => `${severity === 2 ? 'error' : 'warning'}: ${message}`);
}

it.each([
  ['pod-workers', "export * from '@podwright/prober';", 'Take this neighbour as an argument'],
  ['pod-workers', "export type { Agent } from '@podwright/agent';", 'Take this neighbour as an argument'],
  ['pod-workers', "await import('@podwright/prober');", 'Take this neighbour as an argument'],
  ['pod-workers', "export * from '../../prober/src/prober';", 'Import a package by its name'],
  ['cli', "await import('../../prober/src/prober');", 'Import a package by its name'],
  ['testing', "export * from '@podwright/agent';", 'Take this neighbour as an argument'],
  ['contracts', "export * from '@podwright/pod-model';", 'Every package depends on contracts'],
  ['pod-model', "export * from '@podwright/node';", 'it can depend on contracts alone'],
  ['agent', "export * from '@podwright/runtime-cri';", 'reach it as plugins'],
  ['agent', "await import('@podwright/runtime-cri');", 'reach it as plugins'],
])('fails lint in %s for %s, and says why', async (name, code, why) => {
  expect(await lint(name, code)).toEqual([expect.stringMatching(new RegExp(`^error: .*${why}`))]);
});

it.each([
  ['pod-workers', "export * from '@podwright/pod-model';"],
  ['runtime-cri', "export * from '@podwright/grpc-wire';"],
  ['agent', "await import('@podwright/prober');"],
  ['cli', "export * from '@podwright/runtime-cri';"],
  ['cli', "await import('@podwright/prober/command');"],
])('lets %s %s', async (name, code) => {
  expect(await lint(name, code)).toEqual([]);
});
