import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export interface Library {
  /** Its folder under `packages/`. */
  name: string;
  directory: string;
  /** The source of each module that it exports, by the name of the built file. */
  entries: Record<string, string>;
  /** What stays outside it. Anything else that it imports is built into it. */
  dependencies: string[];
}

function readLibrary(name: string): Library {
  const directory = join(ROOT, 'packages', name);
  const manifest = JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8')) as Record<string, object>;
  const entries = Object.keys(manifest.exports ?? {}).map((subpath): [string, string] => [
    subpath === '.' ? 'index' : subpath.slice('./'.length),
    join(directory, 'src', subpath, 'index.ts'),
  ]);
  const dependencies = Object.keys(manifest.dependencies ?? {});
  return { name, directory, entries: Object.fromEntries(entries), dependencies };
}

/** The named packages, or all of them. */
export function libraries(names: string[] = []): Library[] {
  return (names.length > 0 ? names : readdirSync(join(ROOT, 'packages'))).map(readLibrary);
}
