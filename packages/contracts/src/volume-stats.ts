import { serviceKey } from './services';

/** One volume in `/stats/summary`. A figure that is not known is left out. */
export interface VolumeStats {
  /** As the pod names it. */
  name: string;
  pvcRef?: { name: string; namespace: string };
  availableBytes?: number;
  capacityBytes?: number;
  usedBytes?: number;
  inodes?: number;
  inodesFree?: number;
  inodesUsed?: number;
}

export interface VolumeStatsSource {
  /** Measures those of the pod's volumes that the provider has mounted. One that cannot be measured is left out. */
  measure(uid: string, signal: AbortSignal): Promise<VolumeStats[]>;
}

export const VOLUME_STATS = serviceKey<VolumeStatsSource>('volume-stats');
