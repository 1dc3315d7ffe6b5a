import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { generate } from './generate';

function generateFrom(files) {
  const folder = mkdtempSync(join(tmpdir(), 'podwright-proto-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, 'proto'));
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(join(folder, 'proto', `${name}.proto`), `syntax = "proto3"; package ${name}; ${text}`);
  }
  return generate(folder);
}

it('generates the tables that the codec is tested with', () => {
  const [[path, contents]] = Object.entries(generate(join(import.meta.dirname, '../src/fixtures')));
  expect(readFileSync(path, 'utf8')).toBe(contents);
});

it('joins an imported file to the one that imports it', () => {
  const output = generateFrom({
    a: 'import "b.proto"; message A {} service S { rpc One(A) returns (A); }',
    b: 'message B {} service T { rpc Two(B) returns (B); }',
  });
  expect(Object.keys(output).map((path) => basename(path))).toEqual(['a.ts']);
  expect(Object.values(output)[0]).toContain("Two: ['b.T', 'B', 'B']");
});

it.each([
  ['message M { double d = 1; } service S { rpc A(M) returns (M); }', 'p.M.d has a type that is not supported'],
  ['message M { map<string, M> m = 1; } service S { rpc A(M) returns (M); }', 'p.M.m has a type'],
  ['message M {} service S { rpc A(stream M) returns (M); }', 'p.S.A streams requests'],
  ['message M {} service S { rpc A(M) returns (M); } service T { rpc A(M) returns (M); }', 'p.T.A has the name'],
])('refuses %s', (text, message) => {
  expect(() => generateFrom({ p: text })).toThrow(message);
});
