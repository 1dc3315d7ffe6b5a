import { setImmediate } from 'node:timers/promises';
import { createLimiter, onAbort, type PluginHost, type PodView, type SummaryOptions } from '@podwright/contracts';
import { podLayout, readMountTable } from '@podwright/machine';
import type { Kernel } from './kernel/kernel';
import { createNodeMeter, type NodeDisks, type NodeMeter, type NodeMeterOptions, type NodeUsage } from './node-meter';
import { createPodMeter, SLOW_WALK_MS, type MeterDeps, type PodMeter, type PodSample } from './pod-meter';
import { sampled, waitBriefly } from './sampling';

export interface Sample {
  node: NodeUsage & NodeDisks;
  pods: PodSample[];
}

export interface Sampler {
  node: NodeMeter;
  sample(options: Omit<SummaryOptions, 'excludePageCache'>): Promise<Sample>;
}

const DEFAULT_MAX_AGE_MS = 1000;
const CALLS_AT_ONCE = 4;
const SLOW_CALL_MS = 1000;
const WALKS_AT_ONCE = 2;

const isMeasured = ({ sandbox, stage }: PodView): boolean => sandbox !== undefined && stage !== 'finished';

/** It has no timer: all its work is done for a call of `sample`. */
export function createSampler(host: PluginHost, kernel: Kernel, options: NodeMeterOptions): Sampler {
  const node = createNodeMeter(host, kernel, options);
  const meters = new Map<string, PodMeter>();
  const mounts = sampled(host, 'the mounts', readMountTable);
  const runtime = host.runtime.capabilities.stats ? host.runtime.stats : undefined;
  let turn = Promise.resolve();
  const deps: MeterDeps | undefined = runtime && {
    host,
    runtime,
    kernel,
    cgroupRoot: options.cgroupRoot,
    layout: podLayout(options.rootDir),
    mountTable: () => mounts.refresh(DEFAULT_MAX_AGE_MS).then(() => mounts.latest ?? []),
    nextTurn: () => (turn = turn.then(() => setImmediate())),
    limitCalls: createLimiter(host.clock, CALLS_AT_ONCE, SLOW_CALL_MS),
    limitWalks: createLimiter(host.clock, WALKS_AT_ONCE, SLOW_WALK_MS),
  };

  function drop(uid: string): void {
    meters.get(uid)?.stop();
    meters.delete(uid);
  }

  function meterOf(view: PodView): PodMeter[] {
    const { uid } = view.pod.metadata;
    if (!deps || !isMeasured(view) || host.signal.aborted) return [];
    const meter = meters.get(uid) ?? createPodMeter(deps, view);
    meters.set(uid, meter);
    meter.update(view);
    return [meter];
  }

  host.pods.follow({
    changed: (view) => void (isMeasured(view) || drop(view.pod.metadata.uid)),
    removed: ({ pod }) => drop(pod.metadata.uid),
  });
  onAbort(host.signal, () => [...meters.keys()].forEach(drop));
  // The first rate of the node is measured from here.
  node.usage(0);

  return {
    node,
    async sample({ onlyCpuAndMemory, pods, signal, ...ages }) {
      const { maxAgeMs = DEFAULT_MAX_AGE_MS, maxDiskAgeMs = options.diskPeriodMs } = ages;
      const views = pods?.flatMap((uid) => host.pods.get(uid) ?? []) ?? host.pods.list();
      const chosen = views.flatMap(meterOf);
      const work = chosen.map((meter) => meter.refreshUsage(maxAgeMs));
      if (!onlyCpuAndMemory) work.push(node.refreshDisks(), ...chosen.map((meter) => meter.refreshDisks(maxDiskAgeMs)));
      await waitBriefly(host, work, signal);
      return { node: { ...node.usage(maxAgeMs), ...node.disks() }, pods: chosen.map((meter) => meter.latest()) };
    },
  };
}
