import { watch, type FSWatcher } from 'node:fs';
import { lstat } from 'node:fs/promises';
import { join } from 'node:path';
import { coalesce, hasCode, onAbort, type Cancel, type Clock } from '@podwright/contracts';
import { ignoreMissing, namesIn } from '@podwright/machine';

/** The backstop for a lost event, and for a folder that could not be watched. */
const RESCAN_MS = 60_000;

interface Found {
  folders: Set<string>;
  sockets: Map<string, string>;
}

const nothingFound = (): Found => ({ folders: new Set(), sockets: new Map() });

/**
 * Calls back for each socket in the folder or under it, with a signal that aborts when that socket goes or is made
 * anew. Names that begin with a dot are skipped.
 */
export function watchSockets(
  root: string,
  { clock, signal, onError }: { clock: Clock; signal: AbortSignal; onError: (error: unknown) => void },
  onSocket: (path: string, signal: AbortSignal) => void,
): void {
  // Both are by path and identity, so that one which is made anew counts as another.
  const watchers = new Map<string, FSWatcher>();
  const sockets = new Map<string, AbortController>();
  const scanInTurn = coalesce(() => scan().catch(report));
  const requestScan = (): void => void scanInTurn();
  let lastError = '';
  let cancelRescan: Cancel | undefined;

  function report(error: unknown): void {
    if (lastError !== String(error)) onError(error);
    lastError = String(error);
  }

  function watchFolder(key: string, path: string): void {
    try {
      watchers.set(key, watch(path, { persistent: false }, requestScan).on('error', requestScan));
    } catch (error) {
      // A busy node runs out of inotify watches. Its sockets are then still found, by the next scan.
      if (!hasCode(error, 'ENOENT')) report(error);
    }
  }

  async function visit(path: string, found: Found): Promise<void> {
    const stats = await lstat(path).catch(ignoreMissing);
    if (!stats || signal.aborted) return;
    // An inode's number may be used again at once.
    const key = `${path} ${stats.ino} ${stats.birthtimeMs} ${stats.isSocket() ? stats.mtimeMs : ''}`;
    if (stats.isSocket()) found.sockets.set(key, path);
    if (!stats.isDirectory()) return;
    found.folders.add(key);
    if (!watchers.has(key)) watchFolder(key, path);
    for (const name of await namesIn(path)) if (!name.startsWith('.')) await visit(join(path, name), found);
  }

  function keepOnly(found: Found): void {
    for (const [key, watcher] of watchers) if (!found.folders.has(key) && watchers.delete(key)) watcher.close();
    for (const [key, socket] of sockets) if (!found.sockets.has(key) && sockets.delete(key)) socket.abort();
  }

  async function scan(): Promise<void> {
    cancelRescan?.();
    if (signal.aborted) return;
    cancelRescan = clock.after(RESCAN_MS, requestScan);
    const found = nothingFound();
    // The last slash follows a link at the root.
    await visit(join(root, '/'), found);
    if (signal.aborted) return;
    keepOnly(found);
    for (const [key, path] of found.sockets) {
      if (sockets.has(key)) continue;
      const socket = new AbortController();
      sockets.set(key, socket);
      onSocket(path, socket.signal);
    }
  }

  requestScan();
  onAbort(signal, () => {
    cancelRescan?.();
    keepOnly(nothingFound());
  });
}
