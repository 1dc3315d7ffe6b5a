import { expect, it } from 'vitest';
import { parseEnvFile } from './env-file';

it.each(['\n', '\r', '\u2028', '\u2029'])('looks for no key beyond the end of a line, written as %j', (end) => {
  expect([...parseEnvFile(`a${end}b=1`)]).toEqual([['b', '1']]);
});
