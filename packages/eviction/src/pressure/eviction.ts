import { repeat, STATS, type NodeCondition, type Plugin, type Pod } from '@podwright/contracts';
import { qosClassOf } from '@podwright/pod-model';
import { findStats } from '../find-stats';
import { IMAGE_GC } from '../images/image-gc';
import { isCritical } from '../victims';
import { createMonitor, diskGauges, kernelGauges, type Gauges } from './monitor';
import { evictionPolicy, type EvictionSettings, type PressureCondition } from './policy';

/** The kubelet's. A round that does not fail returns a delay of its own. */
const PERIOD_MS = 10_000;

export interface EvictionOptions extends EvictionSettings {
  /** Counts active page cache as available, since the kernel can reclaim it. */
  excludePageCache?: boolean;
}

const CONDITIONS = [
  { type: 'MemoryPressure', reasons: ['KubeletHasSufficientMemory', 'KubeletHasInsufficientMemory'], of: 'memory' },
  { type: 'DiskPressure', reasons: ['KubeletHasNoDiskPressure', 'KubeletHasDiskPressure'], of: 'disk space' },
  { type: 'PIDPressure', reasons: ['KubeletHasSufficientPID', 'KubeletHasInsufficientPID'], of: 'process IDs' },
] as const;

function toNodeConditions(pressures: PressureCondition[]): NodeCondition[] {
  return CONDITIONS.map(({ type, reasons, of }) =>
    pressures.includes(type)
      ? { type, status: 'True', reason: reasons[1], message: `the node is short of ${of}` }
      : { type, status: 'False', reason: reasons[0], message: `the node has enough ${of}` },
  );
}

function toleratesMemoryPressure({ spec }: Pod): boolean {
  return (spec.tolerations ?? []).some(
    ({ key, operator, value, effect }) =>
      (!key || key === 'node.kubernetes.io/memory-pressure') &&
      (!effect || effect === 'NoSchedule') &&
      (operator === 'Exists' || !value),
  );
}

/**
 * Reports the three pressure conditions, keeps pods out while they hold, and evicts pods to end them. Throws
 * `invalid-config` for a bad setting.
 */
export function eviction(options: EvictionOptions = {}): Plugin {
  const policy = evictionPolicy(options);
  let pressures: PressureCondition[] = [];
  let rounds: Promise<unknown> | undefined;

  return {
    name: 'eviction',
    wants: [STATS, IMAGE_GC],
    reject(context) {
      if (pressures.length === 0 || isCritical(context)) return undefined;
      const isOnlyMemory = pressures.every((type) => type === 'MemoryPressure');
      if (isOnlyMemory && (qosClassOf(context.pod) !== 'BestEffort' || toleratesMemoryPressure(context.pod))) {
        return undefined;
      }
      return { reason: 'Evicted', message: `The node had condition: [${pressures.join(' ')}]. ` };
    },
    async start(host) {
      const stats = findStats(host, 'Eviction');
      if (!stats) return;
      const byGauges = new Map<Gauges, PressureCondition[]>();
      const report = (): void => host.nodeReport.set({ conditions: toNodeConditions(pressures) });

      const monitorOf = (gauges: Gauges): ReturnType<typeof createMonitor> =>
        createMonitor(host, gauges, {
          policy,
          onConditions(conditions) {
            byGauges.set(gauges, conditions);
            const all = [...byGauges.values()].flat();
            const next = CONDITIONS.map(({ type }) => type).filter((type) => all.includes(type));
            if (next.join() === pressures.join()) return;
            pressures = next;
            if (next.length > 0) host.log.warn(`The node has ${next.join(' and ')}`);
            else host.log.info('The node is no longer under pressure');
            report();
          },
        });

      const monitors = [];
      if (policy.thresholds.some(({ fileSystem }) => !fileSystem)) {
        monitors.push(monitorOf(kernelGauges(host, stats, options.excludePageCache)));
      }
      if (policy.thresholds.some(({ fileSystem }) => fileSystem)) monitors.push(monitorOf(diskGauges(host, stats)));
      report();
      // Before the Node is written and any pod is admitted.
      await Promise.all(monitors.map((monitor) => monitor.measure()));
      rounds = Promise.all(
        monitors.map((monitor) =>
          repeat(host, { what: 'Eviction', firstMs: 0, periodMs: PERIOD_MS }, () => monitor.round()),
        ),
      );
    },
    stop: async () => void (await rounds),
  };
}
