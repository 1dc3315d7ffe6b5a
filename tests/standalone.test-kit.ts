import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { afterAll } from 'vitest';
import { ROOT } from '../tools/build/workspace';

/** A folder for this test file. It is inside the checkout, so that what runs there finds `node_modules`. */
export function scratchFolder() {
  mkdirSync(join(ROOT, '.cache'), { recursive: true });
  const folder = mkdtempSync(join(ROOT, '.cache', 'test-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Makes `NAME.mjs` in `outdir` of each `{ NAME: source }`, against the packages' sources, for plain Node to run. */
export async function bundle(entryPoints: Record<string, string>, outdir: string) {
  await build({
    entryPoints,
    outdir,
    absWorkingDir: ROOT,
    tsconfig: 'tsconfig.base.json',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    outExtension: { '.js': '.mjs' },
    external: ['dockerode', '@grpc/grpc-js', '@kubernetes/client-node'],
    banner: { js: "import { createRequire as __cr } from 'node:module'; const require = __cr(import.meta.url);" },
    logLevel: 'silent',
  });
}

/** Rejects, with what it printed, unless Node ends by itself with status 0. */
export const node = (args: string[], options = {}) =>
  promisify(execFile)(process.execPath, args, { timeout: 25_000, killSignal: 'SIGKILL', ...options });
