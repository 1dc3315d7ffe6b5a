import type { PodManifest } from './wire/pod';

/**
 * How a source tells the agent what should run. A pod is known by its UID; one without gets a UID made from its
 * namespace and name. A pod with a `deletionTimestamp` is terminated, and kept until it is taken away.
 */
export interface PodFeed {
  /** Everything that the source has. Until the first such call, nothing of this source counts as an orphan. */
  replace(pods: PodManifest[]): void;
  /** A new or changed pod. */
  put(pod: PodManifest): void;
  /** Terminates the pod with its grace period, and lets go of it. */
  remove(pod: PodManifest): void;
}
