import {
  messageOf,
  PodwrightError,
  type Changes,
  type PluginHost,
  type Pod,
  type VolumeStats,
} from '@podwright/contracts';
import type { Layout } from './layout';
import type { Machine } from './machine';
import type { VolumeUsers } from './volume-users';

export interface StorageDeps {
  host: PluginHost;
  machine: Machine;
  layout: Layout;
  users: VolumeUsers;
  /** A driver has registered, a volume was released, or the Node's lists of volumes have changed. */
  changes: Changes;
}

export interface SetUpContext {
  pod: Pod;
  signal: AbortSignal;
  /** Says what is under way. The pod's status shows it if it takes long. */
  progress: (message: string) => void;
}

/** A volume that a container can use. */
export interface MountedVolume {
  hostPath: string;
  /** Whether the mount was there already, so that what was done to its files still holds. */
  wasInPlace?: boolean;
  /** Whether the agent is to give its files to the pod's `fsGroup`. */
  takesFsGroup?: boolean;
  /** Whether its mount has gone or died, so that it must be set up again. */
  isLost?(signal: AbortSignal): Promise<boolean>;
  measure?(signal: AbortSignal): Promise<Omit<VolumeStats, 'name'> | undefined>;
  /** Publishes it again or expands it, for a driver that needs either. */
  refresh?(signal: AbortSignal): Promise<void>;
}

/** A call that hangs fails only after two minutes. A pod whose teardown waits for one gets an event after this long. */
export const SLOW_TEARDOWN_MS = 10_000;

/** A wait that is part of any start, and so raises no warning. */
export class NotYet extends Error {}

/** The kubelet's words for a failed step of mounting. */
export function stepFailed(step: string, volume: string): (cause: unknown) => never {
  return (cause) => {
    throw new PodwrightError(
      'operation-failed',
      `MountVolume.${step} failed for volume "${volume}" : ${messageOf(cause)}`,
      { cause },
    );
  };
}
