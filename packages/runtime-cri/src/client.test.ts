import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { generate } from '../../grpc-wire/scripts/generate';

it('has a generated schema that is up to date', () => {
  const [[path, contents]] = Object.entries(generate(join(import.meta.dirname, '..')));
  expect(readFileSync(path, 'utf8')).toBe(contents);
});
