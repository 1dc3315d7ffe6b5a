import { feature } from '../feature';
import { duration } from '../settings/kinds';
import { setting } from '../settings/setting';
import { POD_CGROUPS } from './pod-setup';

export const stats = feature({
  name: 'stats',
  settings: { ...POD_CGROUPS, volumeStatsAggPeriod: setting(duration, '1m', { flag: 'volume-stats-agg-period' }) },
  async create({ cgroupsPerQOS, cgroupRoot, volumeStatsAggPeriod }, { rootDir }) {
    return (await import('@podwright/stats')).stats({
      rootDir,
      cgroupRoot: cgroupsPerQOS ? cgroupRoot : undefined,
      volumeStatsPeriodMs: volumeStatsAggPeriod > 0 ? volumeStatsAggPeriod : undefined,
    });
  },
});
