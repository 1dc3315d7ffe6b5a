import { collect, collectResources, type FileContents } from './collect';
import { filesOf, readBounded, unreadableFile } from './inputs';
import type { Manifests, Resources } from './manifests';

export interface ReadOptions {
  /** What `-` reads. Defaults to the process's standard input. */
  stdin?: AsyncIterable<Uint8Array | string>;
}

/** Reads files, folders and `-`. Bad input never rejects: every fault is among the diagnostics. */
export async function readManifests(inputs: readonly string[], options: ReadOptions = {}): Promise<Manifests> {
  return collect(await readFiles(inputs, options));
}

/**
 * Like `readManifests`, with each object itself beside the pods. Services and claims are read too, and one that has a
 * fault is left out with a warning.
 */
export async function readResources(inputs: readonly string[], options: ReadOptions = {}): Promise<Resources> {
  return collectResources(await readFiles(inputs, options));
}

async function readFiles(inputs: readonly string[], { stdin }: ReadOptions): Promise<FileContents[]> {
  const { parseFile } = await import('./parse-file');
  const contents: FileContents[] = [];
  const seen = new Set<string>();
  for (const input of inputs) {
    const files = await filesOf(input, stdin).catch((error: unknown) => {
      contents.push(unreadableFile(input, error));
      return [];
    });
    for (const { name, identity, open } of files) {
      if (seen.has(identity)) continue;
      seen.add(identity);
      contents.push(
        await readBounded(open()).then(
          (bytes) => parseFile(name, bytes),
          (error: unknown) => unreadableFile(name, error),
        ),
      );
    }
  }
  return contents;
}
