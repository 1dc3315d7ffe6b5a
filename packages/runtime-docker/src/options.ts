import type { Clock, RunScope } from '@podwright/contracts';

export interface DockerOptions {
  /** Such as `unix:///run/docker.sock` or `tcp://host:2376`. Without it the daemon is found as `docker` finds it. */
  endpoint?: string;
  /** Holds each pod's namespaces. Defaults to `registry.k8s.io/pause:3.10`. */
  pauseImage?: string;
  /** For one `podwright run`. Pulls then fall back on the user's own `docker login`. */
  scope?: RunScope;
  /**
   * Whether containers are out of this process's reach, so that probes go through ports published on loopback.
   * Defaults to `PODWRIGHT_DOCKER_RELAY` (`1` or `0`), or else to what the daemon says of itself.
   */
  relayPorts?: boolean;
  /** Docker rotates each container's log itself. Defaults to 5 files of 10 MiB. */
  logRotation?: { maxBytes?: number; maxFiles?: number };
  /** Where `DOCKER_HOST` and the like are read. Defaults to `process.env`. */
  env?: NodeJS.ProcessEnv;
  clock?: Clock;
}
