import { existsSync, readdirSync, readFileSync } from 'node:fs';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

const TESTS = ['**/*.test.ts', '**/*.test-kit.ts', 'e2e/**'];

/** The packages whose package.json has the nx tag of this layer. */
function layer(name) {
  return readdirSync(`${import.meta.dirname}/packages`).filter((folder) => {
    const manifest = `${import.meta.dirname}/packages/${folder}/package.json`;
    return existsSync(manifest) && JSON.parse(readFileSync(manifest, 'utf8')).nx?.tags?.includes(`layer:${name}`);
  });
}

const BASE = layer('base');

/** Lets the source under `folder` import these siblings and no others. */
function boundary(folder, siblings, why) {
  const patterns = [
    { regex: `^@podwright/(?!(${siblings.join('|')})(/|$))`, message: why },
    { regex: '^\\.\\./.*/src(/|$)', message: 'Import a package by its name: its files are its own, and may move.' },
  ];
  // The rule for imports does not see `import()`, and a selector's pattern cannot hold a slash.
  const lazy = patterns.map(({ regex, message }) => ({
    selector: `ImportExpression[source.value=/${regex.replaceAll('/', '\\x2f')}/]`,
    message,
  }));
  return {
    files: [`packages/${folder}/src/**`],
    ignores: TESTS,
    rules: { 'no-restricted-imports': ['error', { patterns }], 'no-restricted-syntax': ['error', ...lazy] },
  };
}

export default defineConfig(
  { ignores: ['**/dist/', '**/generated/', 'out/', '.nx/', '.cache/'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['**/*.ts'], extends: [tseslint.configs.recommended] },
  {
    files: ['**/*.ts'],
    ignores: [...TESTS, '*.config.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { project: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
      // An interface may ask for a promise where one implementation has nothing to wait for.
      '@typescript-eslint/require-await': 'off',
    },
  },
  {
    files: ['**/*.ts'],
    rules: { '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }] },
  },
  // Of the rules that match a package, the last one holds.
  boundary(
    '*',
    BASE,
    `A package imports only the base layer (${BASE.join(', ')}), so that it can be used and fixed alone. Take this neighbour as an argument or a service, typed by an interface in contracts.`,
  ),
  layer('assembly').map((name) => boundary(name, ['.+'], 'An assembly may import any package.')),
  boundary('contracts', [], 'Every package depends on contracts, so it can depend on none.'),
  boundary('pod-model', ['contracts'], 'Every subsystem depends on pod-model, so it can depend on contracts alone.'),
  boundary(
    'agent',
    [...BASE, ...layer('subsystem')],
    'The agent wires the core subsystems. Backends, sources and sinks reach it as plugins.',
  ),
);
