import { watch, type FSWatcher } from 'node:fs';
import { basename, dirname } from 'node:path';
import type { Cancel } from '@podwright/contracts';

/**
 * Calls back when `path` or a file in it may have changed. It watches the nearest folder above too, for the step that
 * leads to `path`, since a watch of the path itself sees neither its creation nor its replacement.
 */
export function watchPath(path: string, onChange: () => void): Cancel {
  const watchers: FSWatcher[] = [];
  const tryWatching = (target: string, only?: string): boolean => {
    try {
      const watcher = watch(target, { persistent: false }, (_event, name) => {
        if (!only || !name || name === only) onChange();
      });
      watchers.push(watcher.on('error', onChange));
      return true;
    } catch {
      // It is not there, or the system has no watches left. The slow re-scan covers both.
      return false;
    }
  };
  for (let step = path; step !== dirname(step); step = dirname(step)) {
    if (tryWatching(dirname(step), basename(step))) break;
  }
  tryWatching(path);
  return () => watchers.forEach((watcher) => watcher.close());
}
