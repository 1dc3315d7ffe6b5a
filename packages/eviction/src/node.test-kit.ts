import { STATS } from '@podwright/contracts';
import { container, createManualClock, memoryRuntime, pod, testHost } from '@podwright/testing';

export const Mi = 2 ** 20;
export const CRITICAL = 2_000_000_000;
export const iso = (ms) => new Date(ms).toISOString();

const RUNNING = { phase: 'Running', containerStatuses: [{ name: 'app', state: { running: {} } }] };

/** A running pod whose UID is its name. */
export function podNamed(name, { requests = undefined, limits = undefined, ...spec } = {}) {
  const containers = [container('app', { resources: { requests, limits } })];
  return { ...pod({ containers, ...spec }, { name, uid: name }), status: RUNNING };
}

/** Amounts are in mebibytes. */
export function statsOf(name, at, { memory = 0, logs = 0, layer = 0, volumes = {}, inodes = 1, processes = 1 }) {
  const time = iso(at);
  const fs = (size) => ({ time, usedBytes: size * Mi });
  const total = Object.values(volumes).reduce((sum, size) => sum + size, logs + layer);
  const workingSet = { time, workingSetBytes: memory * Mi };
  return {
    podRef: { name, namespace: 'default', uid: name },
    containers: [{ name: 'app', memory: workingSet, logs: fs(logs), rootfs: fs(layer) }],
    memory: workingSet,
    volume: Object.entries(volumes).map(([volume, size]) => ({ name: volume, ...fs(size) })),
    'ephemeral-storage': { ...fs(total), inodesUsed: inodes },
    process_stats: { process_count: processes },
  };
}

/** A host on a machine with 8000Mi of memory and a disk of 1000Mi. What a pod uses is freed when it is finished. */
export function testNode({ images = [], capabilities = {}, previous = undefined, clock = createManualClock() } = {}) {
  const plugin = memoryRuntime({ clock, images, capabilities: { stats: true, ...capabilities } });
  const host = testHost({ clock, runtime: plugin.runtime, previous });
  const machine = { otherMemory: 0, otherDisk: 0, usage: {}, summaries: [], memoryReads: 0 };
  const live = () => Object.keys(machine.usage).filter((uid) => host.pods.get(uid).stage !== 'finished');
  const podStats = (uids) => uids.map((uid) => statsOf(uid, clock.now(), machine.usage[uid]));
  const total = (amountOf) => podStats(live()).reduce((sum, stats) => sum + amountOf(stats), 0);

  const stats = {
    memory() {
      machine.memoryReads++;
      const workingSetBytes = machine.otherMemory * Mi + total(({ memory }) => memory.workingSetBytes);
      return { node: { time: iso(clock.now()), workingSetBytes, availableBytes: 8000 * Mi - workingSetBytes } };
    },
    rlimit: () => undefined,
    async fileSystems() {
      const inImages = (await plugin.runtime.images.list()).reduce((sum, { sizeBytes = 0 }) => sum + sizeBytes, 0);
      const used = machine.otherDisk * Mi + inImages + total((each) => each['ephemeral-storage'].usedBytes);
      const fs = { time: iso(clock.now()), capacityBytes: 1000 * Mi, availableBytes: 1000 * Mi - used };
      return { nodeFs: fs, imageFs: fs, isImageFsSeparate: false };
    },
    async summary({ pods }) {
      machine.summaries.push(pods);
      return { node: {}, pods: podStats(live().filter((uid) => pods.includes(uid))) };
    },
  };
  host.provide(STATS, stats);

  return {
    host,
    clock,
    machine,
    stats,
    runtime: plugin.runtime,
    add(each, usage = {}, view = {}) {
      machine.usage[each.metadata.uid] = usage;
      host.putPod(each, view);
    },
    async start(...plugins) {
      for (const each of plugins) {
        await each.start(host);
        for (const provision of each.provides ?? []) host.provide(provision.key, provision.get());
      }
    },
    /** Gives the pod a container in the runtime. */
    async createContainer({ metadata, spec }, { hasExited = false, logFile = undefined } = {}) {
      const { runtime } = plugin;
      const sandbox = { pod: metadata, attempt: 0, annotations: {}, namespaces: { network: 'pod' } };
      const config = { sandbox, name: 'app', attempt: 0, image: spec.containers[0].image, logFile };
      const id = await runtime.createContainer(await runtime.createSandbox(sandbox, host.signal), config, host.signal);
      await runtime.startContainer(id, host.signal);
      if (hasExited) await runtime.stopContainer(id, { graceMs: 0, signal: host.signal });
    },
    containers: plugin.containers,
    evicted: () => host.evictions.map(({ uid }) => uid),
    imageIds: async () => (await plugin.runtime.images.list()).map(({ id }) => id),
  };
}
