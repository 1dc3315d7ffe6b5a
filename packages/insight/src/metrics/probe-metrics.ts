import type { PodRef } from '@podwright/contracts';
import { findRow, type ProbeActivity, type ProbeRow } from '../probe-table';
import { FAMILIES } from './families';
import { createHistogram, formatFamily, observe, type Histogram, type Labels, type Series } from './text-format';

interface Counts extends ProbeRow {
  successful: number;
  failed: number;
  warmUp: number;
  error: number;
  noResources: number;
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
  const pods = new Map<string, { pod: PodRef; probes: Counts[] }>();

  function add({ pod: { name, namespace, uid }, container, kind }: ProbeActivity): Counts | undefined {
    // An attempt that ends after its pod has gone must not bring the series back.
    if (!isKnown(uid)) return undefined;
    const seconds = createHistogram(FAMILIES.probeSeconds);
    const counts = { container, kind, successful: 0, failed: 0, warmUp: 0, error: 0, noResources: 0, seconds };
    pods.set(uid, { pod: { name, namespace, uid }, probes: [...(pods.get(uid)?.probes ?? []), counts] });
    return counts;
  }

  return {
    record(attempt) {
      const known = pods.get(attempt.pod.uid);
      const counts = (known && findRow(known.probes, attempt)) ?? add(attempt);
      if (!counts) return;
      const { status, reason, durationMs } = attempt.result;
      if (!attempt.counted) counts.warmUp++;
      else if (reason === 'no-resources') counts.noResources++;
      else if (status === 'error' && !attempt.settings.countErrors) counts.error++;
      else if (status === 'error' || status === 'failure') counts.failed++;
      else {
        counts.successful++;
        observe(counts.seconds, durationMs / 1000);
      }
    },
    forget: (uid) => void pods.delete(uid),
    format() {
      const counted: Series[] = [];
      const uncounted: Series[] = [];
      // The histogram has no UID label, so a pod and its successor of the same name would clash. The newer one wins.
      const durations = new Map<string, Series>();
      for (const { pod, probes } of pods.values()) {
        for (const counts of probes) {
          const place = { container: counts.container ?? '', namespace: pod.namespace, pod: pod.name };
          const type = { probe_type: PROBE_TYPES[counts.kind] };
          const series = (label: Labels, count: number): Series[] =>
            count > 0 ? [[{ ...place, pod_uid: pod.uid, ...type, ...label }, count]] : [];
          counted.push(...series({ result: 'successful' }, counts.successful));
          counted.push(...series({ result: 'failed' }, counts.failed));
          uncounted.push(...series({ cause: 'warm-up' }, counts.warmUp), ...series({ cause: 'error' }, counts.error));
          uncounted.push(...series({ cause: 'no-resources' }, counts.noResources));
          const labels = { ...place, ...type };
          if (counts.successful > 0) durations.set(Object.values(labels).join('/'), [labels, counts.seconds]);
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
