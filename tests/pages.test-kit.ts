import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../tools/build/workspace';

const FENCE = /^( *)```(\w*)\n(.*?)^\1```/gms;

function markdownIn(folder: string): string[] {
  return readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    if (/^(\.|(node_modules|dist|out)$)/.test(entry.name)) return [];
    const path = join(folder, entry.name);
    return entry.isDirectory() ? markdownIn(path) : path.endsWith('.md') ? [path] : [];
  });
}

/** Every README and page of the manual. */
export const pages = markdownIn('').map((path) => {
  const text = readFileSync(join(ROOT, path), 'utf8');
  const blocks = [...text.matchAll(FENCE)].map(({ 1: indent, 2: language, 3: source, index }) => ({
    place: `${path}:${text.slice(0, index).split('\n').length}`,
    language,
    source: source.replaceAll(new RegExp(`^${indent}`, 'gm'), ''),
  }));
  return { path, blocks, prose: text.replaceAll(FENCE, '') };
});

export const blocksIn = (...languages: string[]) =>
  pages.flatMap(({ blocks }) => blocks.filter(({ language }) => languages.includes(language)));
