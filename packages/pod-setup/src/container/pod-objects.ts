import { setMaxListeners } from 'node:events';
import { readFile, rename, writeFile } from 'node:fs/promises';
import {
  hasCode,
  messageOf,
  PodwrightError,
  withDeadline,
  type ObjectSource,
  type Pod,
  type Service,
} from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import type { Workshop } from '../workshop';

/** The pod's other containers queue behind a read, and a cluster that is silent never fails one. */
const PATIENCE_MS = 3000;

/**
 * What a pod's containers are made from, so that they can be made again while the cluster is away. Services and
 * ConfigMaps are also kept in the pod's folder, for an agent that starts during the outage. Secrets never are.
 */
export interface PodObjects extends ObjectSource {
  /** Has the source learn of all that a restart would need. An adopted pod may not ask until it is too late. */
  readAhead(): void;
  /** Resolves once nothing writes to the pod's folder any more. */
  stop(): Promise<void>;
}

export function createPodObjects({ layout, clock, log }: Workshop, source: ObjectSource, pod: Pod): PodObjects {
  const file = layout.lastRead(pod.metadata.uid);
  const life = new AbortController();
  setMaxListeners(0, life.signal);
  let writing = Promise.resolve();

  const recall = (): Promise<Record<string, unknown>> =>
    readFile(file, 'utf8')
      .then((text) => ({ ...(JSON.parse(text) as object) }))
      .catch(() => ({}));

  async function keep(key: string, value: unknown): Promise<void> {
    const kept = await recall();
    if (life.signal.aborted || JSON.stringify(kept[key]) === JSON.stringify(value ?? null)) return;
    await writeFile(`${file}.tmp`, JSON.stringify({ ...kept, [key]: value ?? null }), { mode: 0o600 });
    await rename(`${file}.tmp`, file);
  }

  type Read<T> = (signal: AbortSignal) => Promise<T>;

  function promptly<T>(what: string, signal: AbortSignal, read: Read<T>): Promise<T> {
    return withDeadline({ clock, ms: PATIENCE_MS, signal, what: `Reading ${what}` }, read).catch((cause: unknown) => {
      throw hasCode(cause, 'timeout') ? new PodwrightError('unavailable', messageOf(cause), { cause }) : cause;
    });
  }

  async function orAsLastRead<T>(what: string, signal: AbortSignal, read: Read<T>): Promise<T> {
    try {
      const value = await promptly(what, signal, read);
      writing = writing
        .then(() => keep(what, value))
        .catch((error: unknown) => log.debug(`Cannot write ${file}`, { error: messageOf(error) }));
      return value;
    } catch (error) {
      const kept = hasCode(error, 'unavailable') ? await recall() : {};
      if (kept[what] === undefined) throw error;
      return (kept[what] ?? undefined) as T;
    }
  }

  const get: ObjectSource['get'] = (kind, name, asker, signal) =>
    (kind === 'ConfigMap' ? orAsLastRead : promptly)(`${kind} ${name}`, signal, (inner) =>
      source.get(kind, name, asker, inner),
    );
  const services = (asker: Pod, signal: AbortSignal): Promise<Service[]> =>
    orAsLastRead('Services', signal, async (inner) => (await source.services?.(asker, inner)) ?? []);

  return {
    get,
    services,
    readAhead() {
      const { configMaps, secrets } = namesIn(pod);
      // Whoever needs one that failed asks again, and tells of it.
      void Promise.allSettled([
        services(pod, life.signal),
        ...configMaps.map((name) => get('ConfigMap', name, pod, life.signal)),
        ...secrets.map((name) => get('Secret', name, pod, life.signal)),
      ]);
    },
    stop() {
      life.abort();
      return writing;
    },
  };
}

function namesIn(pod: Pod): { configMaps: string[]; secrets: string[] } {
  const containers = containersOf(pod).map(({ container }) => container);
  const whole = containers.flatMap(({ envFrom }) => envFrom ?? []);
  const single = containers.flatMap(({ env }) => env ?? []).flatMap(({ valueFrom }) => valueFrom ?? []);
  const pullsAgain = containers.some(({ imagePullPolicy }) => imagePullPolicy === 'Always');
  const named = (...references: ({ name?: string } | undefined)[][]): string[] => [
    ...new Set(references.flat().flatMap((reference) => reference?.name || [])),
  ];
  return {
    configMaps: named(
      whole.map((from) => from.configMapRef),
      single.map((from) => from.configMapKeyRef),
    ),
    secrets: named(
      whole.map((from) => from.secretRef),
      single.map((from) => from.secretKeyRef),
      (pullsAgain && pod.spec.imagePullSecrets) || [],
    ),
  };
}
