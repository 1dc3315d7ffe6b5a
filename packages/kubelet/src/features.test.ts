import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { kubeletFlags, SETTINGS } from './configure';
import { FEATURES } from './features';

const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8');

it('declares each setting once, or shares it', () => {
  const clashes = FEATURES.flatMap(({ settings = {} }) =>
    Object.keys(settings).filter((key) => settings[key] !== SETTINGS[key]),
  );
  expect(clashes).toEqual([]);
});

it('lists each flag once, so one that a feature declares is not among the other flags', () => {
  const names = kubeletFlags().map(({ name }) => name);
  expect(names).toEqual([...new Set(names)]);
});

it("loads no feature's package until the feature is made", () => {
  const files = readdirSync(new URL('.', import.meta.url), { recursive: true }).filter((file) =>
    /^[^.]+\.ts$/.test(file),
  );
  const imported = files.flatMap((file) => [...read(file).matchAll(/^import (?!type )[^;]*'@podwright\/(.+)';/gm)]);
  expect(new Set(imported.map(([, name]) => name))).toEqual(new Set(['contracts', 'pod-model']));
});

describe('docs/configuration.md', () => {
  const page = read('../../../docs/configuration.md');
  const rowsOf = (text) =>
    text.match(/^\| `.*/gm).map((line) =>
      line
        .split('|')
        .slice(1, -1)
        .map((cell) => cell.trim()),
    );
  const code = (text) => (text ? `\`${text}\`` : '');

  it('has exactly the fields, with their flags and defaults', () => {
    const shown = (fallback) =>
      typeof fallback === 'object' ? Object.values(fallback).join() : String(fallback ?? '');
    const fields = Object.entries(SETTINGS).filter(([, { flagOnly }]) => !flagOnly);
    const expected = fields.map(([key, { flag, fallback }]) => [key, flag && `--${flag}`, shown(fallback)].map(code));
    const rows = rowsOf(page).filter((row) => row.length === 4);
    expect(rows.map((row) => row.slice(0, 3)).sort()).toEqual(expected.sort());
  });

  it('has exactly the feature gates', () => {
    const gates = ['ChangeContainerStatusOnKubeletRestart', ...FEATURES.flatMap(({ gates = [] }) => gates)];
    const rows = rowsOf(page.split('## Feature gates')[1].split('\n## ')[0]);
    expect(rows.map(([gate]) => gate).sort()).toEqual(gates.map(code).sort());
  });
});
