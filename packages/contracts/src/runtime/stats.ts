export interface DiskUsage {
  usedBytes: number;
  inodesUsed?: number;
}

/** The daemon's own reading of an instance. */
export interface InstanceUsage {
  /** Since it started, on all cores together. */
  cpuNanoseconds: number;
  workingSetBytes: number;
}

export interface InstanceStorage {
  /** What it has written over its image: measured by the daemon at `measuredAt`, or as a folder to measure. */
  layer?: (DiskUsage & { measuredAt: number }) | { path: string };
  /** Its current log file. The names of the rotated ones begin with this one's. */
  logFile?: string;
}

/** What the node's statistics need of a runtime. Most figures come from cgroup files, which `pid` leads to. */
export interface RuntimeStats {
  /**
   * The first process of a running instance or a ready sandbox, as the daemon numbers it. It is trusted only if its
   * cgroup is named after the ID.
   */
  pid?(id: string, signal: AbortSignal): Promise<number | undefined>;
  /** For a running instance whose cgroup cannot be read. Resolves to nothing if the daemon has no figures. */
  usage(id: string, signal: AbortSignal): Promise<InstanceUsage | undefined>;
  storage?(id: string, signal: AbortSignal): Promise<InstanceStorage>;
  /** A folder on the file system that holds images and writable layers, and what the images take of it. */
  imageStore?(signal: AbortSignal): Promise<({ path: string } & DiskUsage) | undefined>;
}
