import { messageOf, retryDelay, withDeadline, type Cancel, type Pod, type Volume } from '@podwright/contracts';
import type { Workshop } from '../workshop';
import { hasFiles, writeAtomically } from './atomic-writer';
import { filesOf, type Projection } from './projection';
import { createTokens } from './tokens';
import { folderOf, makeVolumeFolder } from './volume-folder';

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
  lifetime: AbortSignal;
}

const READ_DEADLINE_MS = 60_000;
const LONGEST_RETRY_MS = 60_000;

export function createProjectedVolume(workshop: Workshop, options: ProjectedVolumeOptions): ProjectedVolume {
  const { volume, projection, pod, lifetime } = options;
  const { clock, objects, recordEvent } = workshop;
  const folder = folderOf(workshop, pod(), volume);
  const tokens = createTokens(workshop);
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
      filesOf(workshop, projection, { pod: pod(), token: (source) => tokens.get(source, pod(), signal), signal }),
    );
    // A mount that is still under way when this rejects would be made again by the retry.
    await Promise.allSettled([reading, ready]);
    await ready;
    await writeAtomically(folder, await reading, { group: pod().spec.securityContext?.fsGroup, now: clock.now() });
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

  lifetime.addEventListener('abort', () => cancelTimer?.(), { once: true });
  for (const { configMap, secret } of projection.sources) {
    if (configMap) objects?.follow?.('ConfigMap', configMap.name, pod(), markStale, lifetime);
    if (secret) objects?.follow?.('Secret', secret.name, pod(), markStale, lifetime);
  }

  return {
    async setUp(signal) {
      // An adopted pod has its files, and must not depend on an API server that may be down.
      if (await hasFiles(folder)) isStale = true;
      else await write(signal, makeVolumeFolder(workshop, pod(), volume, signal));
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
