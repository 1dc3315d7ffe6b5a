import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

export function tempFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'podwright-machine-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** One that never aborts. */
export const never = () => new AbortController().signal;
