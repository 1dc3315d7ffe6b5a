// Gives each package its nx targets, so that its package.json needs only a tag. nx.json says what they run.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

const PATH_OUTSIDE_PACKAGES = /(?<=['"`}](?:\.\.\/)*)(?:docs|examples|tools)(?:\/[\w.-]+)+/g;

/**
 * The pages, examples and tools that these tests name. A change to one of them runs the tests again.
 * @param {string[]} tests
 * @param {string} workspaceRoot
 */
function inputsNamedIn(tests, workspaceRoot) {
  const named = tests.flatMap(
    (test) => readFileSync(join(workspaceRoot, test), 'utf8').match(PATH_OUTSIDE_PACKAGES) ?? [],
  );
  return [...new Set(named)]
    .filter((path) => existsSync(join(workspaceRoot, path)))
    .map((path) => `{workspaceRoot}/${path}${statSync(join(workspaceRoot, path)).isDirectory() ? '/**/*' : ''}`);
}

/** @type {import('nx/src/devkit-exports').CreateNodes} */
export const createNodes = [
  'packages/*/{package.json,src/**/*.test.ts,src/**/*.test-kit.ts}',
  (files, _options, { workspaceRoot }) =>
    files
      .filter((file) => file.endsWith('/package.json'))
      .map((manifest) => {
        const root = manifest.slice(0, -'/package.json'.length);
        const tests = files.filter((file) => file.startsWith(`${root}/src/`));
        const project = {
          namedInputs: { readByTests: inputsNamedIn(tests, workspaceRoot) },
          targets: { lint: {}, typecheck: {}, build: {} },
        };
        return [manifest, { projects: { [root]: project } }];
      }),
];
