import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { libraries, ROOT } from '../tools/build/workspace';
import { pages } from './pages.test-kit';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const matches = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);
const pageAt = (wanted) => pages.find(({ path }) => path === wanted);

/** As GitHub makes them. */
const anchorsOf = ({ prose }) =>
  matches(prose, /^#+ (.*)/gm).map((title) =>
    title
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

it.each(pages.map((page) => [page.path, page]))('%s links only to files and headings that exist', (path, page) => {
  const links = matches(page.prose.replaceAll(/`[^`]*`/g, 'code'), /(?:\]\(|\b(?:src|href)=")(?!\w+:)([^)"\s]+)/g);
  const broken = links.filter((link) => {
    const [file, anchor] = link.split('#');
    const target = file ? join(dirname(path), file) : path;
    return !existsSync(join(ROOT, target)) || (anchor && pageAt(target) && !anchorsOf(pageAt(target)).includes(anchor));
  });
  expect(broken).toEqual([]);
});

it.each(pages.map(({ path }) => path))('%s names only npm scripts that exist', (path) => {
  const manifests = ['.', ...libraries().map(({ name }) => `packages/${name}`)].map((at) => read(`${at}/package.json`));
  const scripts = manifests.flatMap((text) => Object.keys(JSON.parse(text).scripts));
  expect(matches(read(path), /npm run (?:-\S+ )*([\w:]+)/g).filter((name) => !scripts.includes(name))).toEqual([]);
});

it.each(libraries().map(({ name }) => name))('gives %s a README with an example', (name) => {
  expect(pageAt(`packages/${name}/README.md`)?.blocks.some(({ language }) => /^[jt]s$/.test(language))).toBe(true);
});

/** The names in the first column of a page's tables, under the headings that match. */
function listedIn(path, headings) {
  const sections = pageAt(path)
    .prose.split(/^##+ /m)
    .filter((section) => headings.test(section.split('\n')[0]));
  // A table's heading is the row above its rule.
  const rows = sections.join('').replaceAll(/^\|.*\n\| -.*/gm, '');
  return matches(rows, /^\| (`.*?) +\|/gm).flatMap((cell) => matches(cell, /`([\w-]+)/g));
}

it.each([
  ['docs/errors.md', /^Codes$/, 'packages/contracts/src/errors.ts', 'ErrorCode'],
  ['packages/prober/README.md', /^Results$/, 'packages/contracts/src/probing.ts', 'ProbeReason'],
  ['docs/manifests.md', /^(Errors|Warnings)$/, 'packages/manifests/src/diagnostic.ts', 'DiagnosticCode'],
])('lists in %s, under %s, what %s has as %s', (path, headings, source, type) => {
  const [union] = matches(read(source), new RegExp(`export type ${type} =([^;]+)`, 'g'));
  expect(listedIn(path, headings).sort()).toEqual(matches(union, /'(.+?)'/g).sort());
});

it.each([
  [/^Parts$/, 'packages/contracts/src/plugin.ts', 'Plugin'],
  [/^The host$/, 'packages/contracts/src/host.ts', 'PluginHost'],
])('lists in docs/plugins.md, under %s, what %s has in %s', (headings, source, type) => {
  const [body] = matches(read(source), new RegExp(`export interface ${type} \\{(.*?)^\\}`, 'gms'));
  expect(listedIn('docs/plugins.md', headings).sort()).toEqual(matches(body, /^ {2}(?:readonly )?(\w+)/gm).sort());
});
