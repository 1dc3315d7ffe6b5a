import { readFile, rename, writeFile } from 'node:fs/promises';
import {
  hasCode,
  messageOf,
  PodwrightError,
  withDeadline,
  type ConfigMap,
  type ObjectSource,
  type Pod,
  type Service,
} from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import type { SetupDeps } from '../deps';
import { createPacer, mapLimited } from '../pacing';

/** The pod's other containers queue behind a read, and a cluster that is silent never fails one. */
const READ_TIMEOUT_MS = 3000;
/** The file is parsed whole. An object that would take it past this is left out, and cannot be had during an outage. */
const MAX_STORED_CHARACTERS = 2 * 2 ** 20;

/**
 * What a pod's containers are made from, so that they can be made again while the cluster is away. Services, and the
 * keys of ConfigMaps that variables use, are also stored in the pod's folder, for an agent that starts during the
 * outage. Secrets never are.
 */
export interface PodObjects extends ObjectSource {
  /** Has the source learn of all that a restart would need. An adopted pod may not ask until it is too late. */
  readAhead(pod: Pod): void;
  /** Resolves once nothing writes to the pod's folder any more. */
  stop(): Promise<void>;
}

export function createPodObjects({ layout, clock, log }: SetupDeps, source: ObjectSource, uid: string): PodObjects {
  const file = layout.lastRead(uid);
  const lifetime = new AbortController();
  const unwritten = new Map<string, () => unknown>();
  let references: References = { configMaps: new Map(), secrets: new Set() };
  let loading: Promise<Record<string, unknown>> | undefined;
  let writing: Promise<void> | undefined;

  /** Reads that overlap share one. */
  const load = (): Promise<Record<string, unknown>> =>
    (loading ??= readFile(file, 'utf8')
      .then((text) => ({ ...(JSON.parse(text) as object) }))
      .catch(() => ({}))
      .finally(() => (loading = undefined)));

  async function writeBatch(): Promise<void> {
    const pace = createPacer(lifetime.signal);
    const texts = new Map(Object.entries(await load()).map(([key, value]) => [key, JSON.stringify(value)]));
    let size = [...texts.values()].reduce((sum, text) => sum + text.length, 0);
    let isChanged = false;
    for (const [key, valueToStore] of unwritten) {
      unwritten.delete(key);
      await pace();
      const [before, text] = [texts.get(key), JSON.stringify(valueToStore() ?? null)];
      size -= before?.length ?? 0;
      if (size + text.length <= MAX_STORED_CHARACTERS) texts.set(key, text);
      else texts.delete(key);
      size += texts.get(key)?.length ?? 0;
      isChanged ||= texts.get(key) !== before;
    }
    if (!isChanged) return;
    const members = [...texts].map(([key, text]) => `${JSON.stringify(key)}:${text}`);
    await writeFile(`${file}.tmp`, `{${members.join()}}`, { mode: 0o600 });
    await rename(`${file}.tmp`, file);
  }

  async function writeAll(): Promise<void> {
    do await writeBatch().catch((error: unknown) => log.debug(`Cannot write ${file}`, { error: messageOf(error) }));
    while (unwritten.size > 0 && !lifetime.signal.aborted);
    writing = undefined;
  }

  type Read<T> = (signal: AbortSignal) => Promise<T>;

  function readInTime<T>(what: string, signal: AbortSignal, read: Read<T>): Promise<T> {
    return withDeadline({ clock, ms: READ_TIMEOUT_MS, signal, what: `Reading ${what}` }, read).catch(
      (cause: unknown) => {
        throw hasCode(cause, 'timeout') ? new PodwrightError('unavailable', messageOf(cause), { cause }) : cause;
      },
    );
  }

  async function readOrStored<T>(
    what: string,
    signal: AbortSignal,
    read: Read<T>,
    trim: (value: T) => unknown,
  ): Promise<T> {
    try {
      const value = await readInTime(what, signal, read);
      unwritten.set(what, () => trim(value));
      if (!lifetime.signal.aborted) writing ??= writeAll();
      return value;
    } catch (error) {
      const stored = hasCode(error, 'unavailable') ? await load() : {};
      if (stored[what] === undefined) throw error;
      return (stored[what] ?? undefined) as T;
    }
  }

  const get: ObjectSource['get'] = (kind, name, pod, signal) => {
    const read = (inner: AbortSignal): ReturnType<typeof source.get<typeof kind>> => source.get(kind, name, pod, inner);
    if (kind === 'Secret') return readInTime(`${kind} ${name}`, signal, read);
    return readOrStored(
      `${kind} ${name}`,
      signal,
      read,
      (map) => map && usedPartOf(map, references.configMaps.get(name)),
    );
  };
  const services = (pod: Pod, signal: AbortSignal): Promise<Service[]> =>
    readOrStored(
      'Services',
      signal,
      async (inner) => (await source.services?.(pod, inner)) ?? [],
      (all) => all,
    );

  return {
    get,
    services,
    readAhead(pod) {
      references = referencesOf(pod);
      const { signal } = lifetime;
      const reads: (() => Promise<unknown>)[] = [
        () => services(pod, signal),
        ...[...references.configMaps.keys()].map((name) => () => get('ConfigMap', name, pod, signal)),
        ...[...references.secrets].map((name) => () => get('Secret', name, pod, signal)),
      ];
      // Whoever needs one that failed asks again, and reports it.
      void mapLimited(reads, (read) => read().catch(() => {}));
    },
    async stop() {
      lifetime.abort();
      await writing;
    },
  };
}

interface References {
  /** By name, the keys that variables use. */
  configMaps: Map<string, Set<string> | 'all'>;
  secrets: Set<string>;
}

function referencesOf(pod: Pod): References {
  const containers = containersOf(pod).map(({ container }) => container);
  const { configMaps, secrets }: References = { configMaps: new Map(), secrets: new Set() };
  for (const { configMapRef, secretRef } of containers.flatMap(({ envFrom }) => envFrom ?? [])) {
    if (configMapRef?.name) configMaps.set(configMapRef.name, 'all');
    if (secretRef?.name) secrets.add(secretRef.name);
  }
  for (const { valueFrom } of containers.flatMap(({ env }) => env ?? [])) {
    const { configMapKeyRef: reference, secretKeyRef } = valueFrom ?? {};
    const keys = reference?.name && (configMaps.get(reference.name) ?? new Set<string>());
    if (keys instanceof Set) configMaps.set(reference!.name, keys.add(reference!.key));
    if (secretKeyRef?.name) secrets.add(secretKeyRef.name);
  }
  if (containers.some(({ imagePullPolicy }) => imagePullPolicy === 'Always')) {
    for (const { name } of pod.spec.imagePullSecrets ?? []) if (name) secrets.add(name);
  }
  return { configMaps, secrets };
}

function usedPartOf({ metadata, data }: ConfigMap, keys: Set<string> | 'all' = 'all'): ConfigMap {
  if (!data || keys === 'all') return { metadata: { name: metadata.name }, data };
  const used = [...keys].filter((key) => Object.hasOwn(data, key));
  return { metadata: { name: metadata.name }, data: Object.fromEntries(used.map((key) => [key, data[key]!])) };
}
