import { messageOf, onAbort, retryDelay, withDeadline, type Cancel, type Pod, type Volume } from '@podwright/contracts';
import type { SetupDeps } from '../deps';
import type { Queue } from '../pacing';
import { hasFiles, writeAtomically } from './atomic-writer';
import { readFiles, type Projection } from './projection';
import { createTokens } from './tokens';
import { makeVolumeFolder, ownFolderOf } from './volume-folder';

/** A volume whose files follow the objects, tokens and pod that they come from. */
export interface ProjectedVolume {
  /** Resolves to its folder, once that has files. */
  setUp(signal: AbortSignal): Promise<string>;
  metadataChanged(): void;
  /** Once the pod's lifetime has ended: resolves when nothing writes to the folder any more. */
  settled(): Promise<void>;
}

export interface ProjectedVolumeOptions {
  volume: Volume;
  projection: Projection;
  pod: () => Pod;
  /** Shared by the pod's volumes, so that a hundred of them cost other pods no more than one does. */
  writes: Queue;
  lifetime: AbortSignal;
}

const READ_DEADLINE_MS = 60_000;
const LONGEST_RETRY_MS = 60_000;

export function createProjectedVolume(deps: SetupDeps, options: ProjectedVolumeOptions): ProjectedVolume {
  const { volume, projection, pod, writes, lifetime } = options;
  const { clock, objects, recordEvent } = deps;
  const folder = ownFolderOf(deps, pod(), volume)!;
  const tokens = createTokens(deps);
  // Until it has files, failures go to the caller of `setUp`. After that the old files stay, and it retries by itself.
  let isFilled = false;
  let isStale = false;
  let refreshing: Promise<void> | undefined;
  let failures = 0;
  let cancelTimer: Cancel | undefined;

  function refreshAfter(ms: number): void {
    cancelTimer?.();
    if (Number.isFinite(ms) && !lifetime.aborted) cancelTimer = clock.after(ms, markStale);
  }

  async function write(caller: AbortSignal, ready?: Promise<unknown>): Promise<void> {
    isStale = false;
    const deadline = { clock, ms: READ_DEADLINE_MS, signal: caller, what: 'Reading its sources' };
    const reading = withDeadline(deadline, (signal) =>
      readFiles(deps, projection, { pod: pod(), token: (source) => tokens.get(source, pod(), signal), signal }),
    );
    // A mount that is still under way when this rejects would be made again by the retry.
    await Promise.allSettled([reading, ready]);
    await ready;
    const files = await reading;
    const group = pod().spec.securityContext?.fsGroup;
    await writes(() => writeAtomically(folder, files, { group, now: clock.now(), signal: caller }));
    failures = 0;
    refreshAfter(tokens.nextRenewal() - clock.monotonic());
  }

  async function refresh(): Promise<void> {
    while (isStale && !lifetime.aborted) {
      await write(lifetime).catch((error: unknown) => {
        if (lifetime.aborted) return;
        const message = `Volume "${volume.name}" keeps its old files: ${messageOf(error)}`;
        recordEvent(pod(), { type: 'Warning', reason: 'FailedMount', message });
        refreshAfter(retryDelay(++failures, LONGEST_RETRY_MS));
      });
    }
    refreshing = undefined;
  }

  function markStale(): void {
    isStale = true;
    if (isFilled && !lifetime.aborted) refreshing ??= refresh();
  }

  onAbort(lifetime, () => cancelTimer?.());
  for (const [kind, field] of [
    ['ConfigMap', 'configMap'],
    ['Secret', 'secret'],
  ] as const) {
    const names = new Set(projection.sources.flatMap((source) => source[field]?.name ?? []));
    for (const name of names) objects?.follow?.(kind, name, pod(), markStale, lifetime);
  }

  return {
    async setUp(signal) {
      // An adopted pod has its files, and must not depend on an API server that may be down.
      if (await hasFiles(folder)) isStale = true;
      else await write(signal, makeVolumeFolder(deps, pod(), volume, signal));
      isFilled = true;
      if (isStale) markStale();
      return folder;
    },
    metadataChanged() {
      const paths = projection.sources.flatMap(({ downwardAPI }) => downwardAPI?.items ?? []);
      if (paths.some(({ fieldRef }) => /^metadata\.(labels|annotations)/.test(fieldRef?.fieldPath ?? ''))) markStale();
    },
    settled: async () => refreshing,
  };
}
