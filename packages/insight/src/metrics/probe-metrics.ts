import type { PodRef } from '@podwright/contracts';
import { findRow, type ProbeActivity, type ProbeRow } from '../probe-table';
import { FAMILIES } from './families';
import { createHistogram, formatFamily, observe, type Histogram, type Labels, type Series } from './text-format';

interface Tally extends ProbeRow {
  successful: number;
  failed: number;
  warmUp: number;
  error: number;
  seconds: Histogram;
}

export interface ProbeMetrics {
  record(attempt: ProbeActivity): void;
  forget(uid: string): void;
  format(): string;
}

const PROBE_TYPES = { startup: 'Startup', liveness: 'Liveness', readiness: 'Readiness' };

/** Recording only adds to numbers. Labels are made when someone reads them. */
export function createProbeMetrics(isKnown: (uid: string) => boolean): ProbeMetrics {
  const pods = new Map<string, { pod: PodRef; tallies: Tally[] }>();

  function add({ pod: { name, namespace, uid }, container, kind }: ProbeActivity): Tally | undefined {
    // An attempt that ends after its pod has gone must not bring the series back.
    if (!isKnown(uid)) return undefined;
    const seconds = createHistogram(FAMILIES.probeSeconds);
    const tally = { container, kind, successful: 0, failed: 0, warmUp: 0, error: 0, seconds };
    pods.set(uid, { pod: { name, namespace, uid }, tallies: [...(pods.get(uid)?.tallies ?? []), tally] });
    return tally;
  }

  return {
    record(attempt) {
      const known = pods.get(attempt.pod.uid);
      const tally = (known && findRow(known.tallies, attempt)) ?? add(attempt);
      if (!tally) return;
      const { status, durationMs } = attempt.result;
      if (!attempt.counted) tally.warmUp++;
      else if (status === 'error' && !attempt.settings.countErrors) tally.error++;
      else if (status === 'error' || status === 'failure') tally.failed++;
      else {
        tally.successful++;
        observe(tally.seconds, durationMs / 1000);
      }
    },
    forget: (uid) => void pods.delete(uid),
    format() {
      const counted: Series[] = [];
      const uncounted: Series[] = [];
      // The histogram has no UID label, so a pod and its successor of the same name would clash. The newer one wins.
      const durations = new Map<string, Series>();
      for (const { pod, tallies } of pods.values()) {
        for (const tally of tallies) {
          const place = { container: tally.container ?? '', namespace: pod.namespace, pod: pod.name };
          const type = { probe_type: PROBE_TYPES[tally.kind] };
          const series = (label: Labels, count: number): Series[] =>
            count > 0 ? [[{ ...place, pod_uid: pod.uid, ...type, ...label }, count]] : [];
          counted.push(...series({ result: 'successful' }, tally.successful));
          counted.push(...series({ result: 'failed' }, tally.failed));
          uncounted.push(...series({ cause: 'warm-up' }, tally.warmUp), ...series({ cause: 'error' }, tally.error));
          const labels = { ...place, ...type };
          if (tally.successful > 0) durations.set(Object.values(labels).join('/'), [labels, tally.seconds]);
        }
      }
      return (
        formatFamily(FAMILIES.probeSeconds, [...durations.values()]) +
        formatFamily(FAMILIES.probes, counted) +
        formatFamily(FAMILIES.uncountedProbes, uncounted)
      );
    },
  };
}
