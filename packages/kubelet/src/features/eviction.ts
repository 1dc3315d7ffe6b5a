import { DEFAULT_HARD_THRESHOLDS } from '@podwright/pod-model';
import { feature } from '../feature';
import { boolean, duration, integer, isRecord, listOf, mapOf, text, threshold, type Kind } from '../settings/kinds';
import { optional, setting, type Values } from '../settings/setting';

/** Allocatable leaves these out too. */
export const HARD_THRESHOLDS = {
  evictionHard: optional(mapOf(threshold, '<'), { flag: 'eviction-hard' }),
  mergeDefaultEvictionSettings: setting(boolean, false),
};

/** Nothing stands for the defaults. */
export function hardThresholdsOf(settings: Values<typeof HARD_THRESHOLDS>): Record<string, string> | undefined {
  const { evictionHard, mergeDefaultEvictionSettings } = settings;
  return mergeDefaultEvictionSettings ? { ...DEFAULT_HARD_THRESHOLDS, ...evictionHard } : evictionHard;
}

export const eviction = feature({
  name: 'eviction',
  settings: {
    ...HARD_THRESHOLDS,
    evictionSoft: setting(mapOf(threshold, '<'), {}, { flag: 'eviction-soft' }),
    evictionSoftGracePeriod: setting(mapOf(duration), {}, { flag: 'eviction-soft-grace-period' }),
    evictionMinimumReclaim: setting(mapOf(threshold), {}, { flag: 'eviction-minimum-reclaim' }),
    evictionPressureTransitionPeriod: setting(duration, '5m', {
      flag: 'eviction-pressure-transition-period',
      zeroFlagCounts: true,
    }),
    evictionMaxPodGracePeriod: setting(integer(-1), 0, { flag: 'eviction-max-pod-grace-period' }),
    evictionExcludePageCache: setting(boolean, false, { flag: 'eviction-exclude-page-cache' }),
    // What it asks for is always so: memory pressure is noticed within a second.
    kernelMemcgNotification: setting(boolean, false, { flag: 'kernel-memcg-notification' }),
  },
  async create(settings) {
    const hard = hardThresholdsOf(settings);
    if (hard && Object.keys({ ...hard, ...settings.evictionSoft }).length === 0) return undefined;
    return (await import('@podwright/eviction')).eviction({
      hard,
      soft: settings.evictionSoft,
      softGracePeriodMs: settings.evictionSoftGracePeriod,
      minimumReclaim: settings.evictionMinimumReclaim,
      pressureTransitionPeriodMs: settings.evictionPressureTransitionPeriod,
      maxPodGraceSeconds: settings.evictionMaxPodGracePeriod,
      excludePageCache: settings.evictionExcludePageCache,
    });
  },
});

export const storageLimits = feature({
  name: 'storage-limits',
  settings: { localStorageCapacityIsolation: setting(boolean, true, { flag: 'local-storage-capacity-isolation' }) },
  create: async ({ localStorageCapacityIsolation }) =>
    localStorageCapacityIsolation ? (await import('@podwright/eviction')).storageLimits() : undefined,
});

export const preemption = feature({
  name: 'preemption',
  settings: { preemptForCriticalPods: setting(boolean, true, { flag: 'preempt-for-critical-pods' }) },
  create: async ({ preemptForCriticalPods }) =>
    preemptForCriticalPods ? (await import('@podwright/eviction')).preemption() : undefined,
});

export const imageGc = feature({
  name: 'image-gc',
  settings: {
    imageGCHighThresholdPercent: setting(integer(0, 100), 85, { flag: 'image-gc-high-threshold', zeroCounts: true }),
    imageGCLowThresholdPercent: setting(integer(0, 100), 80, { flag: 'image-gc-low-threshold', zeroCounts: true }),
    imageMinimumGCAge: setting(duration, '2m', { flag: 'minimum-image-ttl-duration', zeroFlagCounts: true }),
    imageMaximumGCAge: optional(duration),
    imageGCKeep: setting(listOf(text), [], { flag: 'image-gc-keep' }),
  },
  async create(settings) {
    if (settings.imageGCHighThresholdPercent === 100 && !settings.imageMaximumGCAge) return undefined;
    return (await import('@podwright/eviction')).imageGc({
      highThresholdPercent: settings.imageGCHighThresholdPercent,
      lowThresholdPercent: settings.imageGCLowThresholdPercent,
      minimumAgeMs: settings.imageMinimumGCAge,
      maximumAgeMs: settings.imageMaximumGCAge,
      keep: settings.imageGCKeep,
    });
  },
});

const priorityGroup: Kind<
  { priority: number; graceSeconds: number },
  { priority: number; shutdownGracePeriodSeconds: number }
> = {
  expected: 'a whole priority with its shutdownGracePeriodSeconds',
  read(given, folder) {
    if (!isRecord(given)) return undefined;
    const priority = integer(-(2 ** 31)).read(given.priority ?? 0, folder);
    const graceSeconds = integer(0).read(given.shutdownGracePeriodSeconds, folder);
    return priority === undefined || graceSeconds === undefined ? undefined : { priority, graceSeconds };
  },
  fromFlag: (given) => given,
};

export const gracefulShutdown = feature({
  name: 'graceful-shutdown',
  settings: {
    shutdownGracePeriod: optional(duration),
    shutdownGracePeriodCriticalPods: optional(duration),
    shutdownGracePeriodByPodPriority: setting(listOf(priorityGroup), []),
  },
  async create(settings) {
    const gracePeriodMs = settings.shutdownGracePeriod;
    const criticalPodsGracePeriodMs = settings.shutdownGracePeriodCriticalPods;
    const byPriority = settings.shutdownGracePeriodByPodPriority;
    if (!gracePeriodMs && !criticalPodsGracePeriodMs && byPriority.length === 0) return undefined;
    const { gracefulShutdown } = await import('@podwright/eviction');
    return gracefulShutdown({ gracePeriodMs, criticalPodsGracePeriodMs, byPriority });
  },
});
