import type { Activity } from '@podwright/contracts';
import { FAMILIES } from './families';
import { createHistogram, formatFamily, observe, type Histogram, type Series } from './text-format';

interface Counts {
  calls: number;
  errors: number;
  seconds: Histogram;
}

export interface RuntimeMetrics {
  record(activity: Extract<Activity, { type: 'runtime-call' | 'stop' }>): void;
  format(): string;
}

/** The kubelet's names for the calls that both make. */
const OPERATION_TYPES: Record<string, string> = {
  info: 'status',
  list: 'list_containers',
  createSandbox: 'run_podsandbox',
  stopSandbox: 'stop_podsandbox',
  removeSandbox: 'remove_podsandbox',
  exec: 'exec_sync',
  findImage: 'image_status',
  reopenLog: 'reopen_container_log',
  setPodCidr: 'update_runtime_config',
};

function operationType(operation: string): string {
  return OPERATION_TYPES[operation] ?? operation.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

export function createRuntimeMetrics(): RuntimeMetrics {
  const operations = new Map<string, Counts>();
  const stops = new Map<string, number>();

  function byOperation(value: (counts: Counts) => Series[1]): Series[] {
    return [...operations].map(([operation, counts]) => [{ operation_type: operationType(operation) }, value(counts)]);
  }

  return {
    record(activity) {
      if (activity.type === 'stop') {
        stops.set(activity.cause.kind, (stops.get(activity.cause.kind) ?? 0) + 1);
        return;
      }
      let counts = operations.get(activity.operation);
      if (!counts) {
        counts = { calls: 0, errors: 0, seconds: createHistogram(FAMILIES.operationSeconds) };
        operations.set(activity.operation, counts);
      }
      counts.calls++;
      if (activity.failed) counts.errors++;
      observe(counts.seconds, activity.durationMs / 1000);
    },
    format() {
      const sandboxes = operations.get('createSandbox');
      const calls = byOperation((counts) => counts.calls);
      const errors = byOperation((counts) => counts.errors);
      const seconds = byOperation((counts) => counts.seconds);
      const causes = [...stops].map(([cause, count]): Series => [{ cause }, count]);
      return [
        formatFamily(FAMILIES.startedPods, [[{}, sandboxes?.calls ?? 0]]),
        formatFamily(FAMILIES.startedPodErrors, [[{}, sandboxes?.errors ?? 0]]),
        formatFamily(FAMILIES.operations, calls),
        formatFamily(FAMILIES.operationErrors, errors),
        formatFamily(FAMILIES.operationSeconds, seconds),
        formatFamily(FAMILIES.stops, causes),
      ].join('');
    },
  };
}
