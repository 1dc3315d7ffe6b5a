import { STATS, type PluginHost, type Stats } from '@podwright/contracts';

/** The statistics of pods. Without them, it gives the one notice that the feature is off. */
export function findStats(host: PluginHost, feature: string): Stats | undefined {
  const stats = host.find(STATS);
  if (stats && host.runtime.capabilities.stats) return stats;
  host.log.info(
    `${feature} is off: ${stats ? 'this runtime does not measure its containers' : 'it needs the stats plugin'}.`,
  );
  return undefined;
}
