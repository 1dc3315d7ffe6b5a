import { createLimiter, type Clock, type Limiter } from '@podwright/contracts';
import type { NodeVolume } from './layout';

/** `maybe`: a call has timed out, or an earlier agent made it. Only `no` needs no teardown. */
export type MountState = 'yes' | 'no' | 'maybe';

/** The UID in the use of a volume that was found staged, and that no pod has. */
export const NO_POD = '';

/** One volume on this node, whichever pods use it. */
export interface SharedVolume {
  readonly key: string;
  readonly users: Set<VolumeUse>;
  staged: MountState;
  readonly inTurn: Limiter;
}

/** One pod's use of a volume, from before its first record is written until its last is removed. */
export interface VolumeUse<Volume extends NodeVolume = NodeVolume> {
  readonly uid: string;
  readonly volume: Volume;
  readonly shared: SharedVolume;
  published: MountState;
  /** Those of its paths at which the driver has been seen to mount something. A driver need not: some write files. */
  readonly mountPoints: Set<string>;
}

export interface VolumeUsers {
  /** The pod's use of the volume, which begins in `state` if it is new. */
  add<Volume extends NodeVolume>(uid: string, volume: Volume, state: MountState): VolumeUse<Volume>;
  remove(use: VolumeUse): void;
  of(uid: string): VolumeUse[];
  uids(): string[];
  /** The other pods that use the volume. */
  others(uid: string, volume: NodeVolume): string[];
  /** Puts the volume into `volumesInUse` until its last use is removed, which keeps the controller from detaching it. */
  markInUse(use: VolumeUse): void;
  /** Work on one volume does not overlap. An abort ends the wait for the turn, and never the turn itself. */
  inTurn<T>(use: VolumeUse, signal: AbortSignal, work: () => Promise<T>): Promise<T>;
}

/** For a CSI volume this is its name in `volumesInUse`. */
function keyOf(uid: string, volume: NodeVolume): string {
  if (volume.kind === 'csi') return `kubernetes.io/csi/${volume.driver}^${volume.handle}`;
  return volume.kind === 'local' ? `local/${volume.name}` : `${volume.kind}/${uid}/${volume.name}`;
}

/** Which pods use which volumes. */
export function createVolumeUsers(clock: Clock, onInUse: (names: string[]) => void): VolumeUsers {
  const volumes = new Map<string, SharedVolume>();
  const byPod = new Map<string, Set<VolumeUse>>();
  const inUse = new Set<string>();

  return {
    add<Volume extends NodeVolume>(uid: string, volume: Volume, state: MountState) {
      const key = keyOf(uid, volume);
      const shared = volumes.get(key) ?? { key, users: new Set(), staged: state, inTurn: createLimiter(clock, 1) };
      const known = [...shared.users].find((use) => use.uid === uid && use.volume.name === volume.name);
      if (known) return known as VolumeUse<Volume>;
      const use = { uid, volume, shared, published: state, mountPoints: new Set<string>() };
      volumes.set(key, shared);
      shared.users.add(use);
      byPod.set(uid, (byPod.get(uid) ?? new Set<VolumeUse>()).add(use));
      return use;
    },
    remove(use) {
      const { uid, shared } = use;
      if (!shared.users.delete(use)) return;
      byPod.get(uid)?.delete(use);
      if (byPod.get(uid)?.size === 0) byPod.delete(uid);
      if (shared.users.size > 0) return;
      volumes.delete(shared.key);
      if (inUse.delete(shared.key)) onInUse([...inUse]);
    },
    of: (uid) => [...(byPod.get(uid) ?? [])],
    uids: () => [...byPod.keys()].filter((uid) => uid !== NO_POD),
    others: (uid, volume) =>
      [...(volumes.get(keyOf(uid, volume))?.users ?? [])].map((use) => use.uid).filter((other) => other !== uid),
    markInUse({ shared: { key } }) {
      if (!inUse.has(key)) onInUse([...inUse.add(key)]);
    },
    inTurn: ({ shared }, signal, work) => shared.inTurn(signal, work),
  };
}
