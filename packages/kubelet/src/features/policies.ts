import type { Plugin } from '@podwright/contracts';
import { feature } from '../feature';
import { duration, oneOf } from '../settings/kinds';
import { optional, setting } from '../settings/setting';

export const crashLoopBackOff = feature({
  name: 'crash-loop-back-off',
  settings: { 'crashLoopBackOff.maxContainerRestartPeriod': optional(duration) },
  gates: ['ReduceDefaultCrashLoopBackOffDecay'],
  create(settings, { featureGates }): Plugin | undefined {
    const reduced = featureGates.ReduceDefaultCrashLoopBackOffDecay;
    const maxMs = settings['crashLoopBackOff.maxContainerRestartPeriod'] ?? (reduced ? 60_000 : undefined);
    if (maxMs === undefined) return undefined;
    return {
      name: 'crash-loop-back-off',
      backoff: ({ initialMs }) => ({ initialMs: Math.min(reduced ? 1000 : initialMs, maxMs), maxMs }),
    };
  },
});

export const readinessPolicies = feature({
  name: 'readiness-policies',
  settings: {
    readinessSidecars: setting(oneOf('all', 'probed-only'), 'all', { flag: 'readiness-sidecars', flagOnly: true }),
    terminatingReadiness: setting(oneOf('probe', 'not-ready'), 'probe', {
      flag: 'terminating-readiness',
      flagOnly: true,
    }),
  },
  create: async ({ readinessSidecars: sidecars, terminatingReadiness: terminating }) =>
    (await import('@podwright/readiness-policies')).readinessPolicies({ sidecars, terminating }),
});
