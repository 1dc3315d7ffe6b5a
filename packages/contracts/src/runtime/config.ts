import type { Container, ContainerPort, VolumeMount } from '../wire/container';
import type { PodRef } from '../wire/meta';
import type { SecurityContext } from '../wire/security';

/** What a runtime is told about a pod: everything decided, nothing left to look up. */
export interface SandboxConfig {
  pod: PodRef;
  /** How many sandboxes the pod has had before this one. */
  attempt: number;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  /** Absent on the host's network. */
  hostname?: string;
  dns?: { servers: string[]; searches: string[]; options: string[] };
  namespaces: { network: 'pod' | 'host'; ipc: 'pod' | 'host'; pid: 'container' | 'pod' | 'host' };
  hostPorts: (ContainerPort & { hostPort: number })[];
  /** The TCP ports that probes and hooks dial. A runtime whose pods the host cannot reach relays them. */
  probePorts: number[];
  /** Where a runtime that writes log files puts them, as `<container>/<attempt>.log`. */
  logDirectory?: string;
  /** A folder of the pod's own for files that the runtime must mount. It goes when the pod does. */
  scratchDirectory?: string;
  /** In the form that the cgroup driver takes. */
  cgroupParent?: string;
  sysctls: Record<string, string>;
  /** The RuntimeClass's handler. One that the runtime lacks is an error. Needs `runtimeHandlers`. */
  runtimeHandler?: string;
  /** The pod's user namespace. Needs `userNamespaces`. */
  userNamespace?: IdMapping;
  /** `privileged` is set if any container is. */
  security: Security;
}

/** Maps user and group IDs from 0 in the pod to those from `hostId` on the host. */
export interface IdMapping {
  hostId: number;
  length: number;
}

/** The pod's and the container's settings, merged. Profile paths are absolute. */
export interface Security extends Omit<SecurityContext, 'runAsNonRoot' | 'procMount'> {
  /** The image's user, where it is a name and `runAsUser` is not set. */
  runAsUsername?: string;
  supplementalGroups?: number[];
  /** Leaves out the groups that the image gives the user. Needs `strictGroups`. */
  strictGroups?: boolean;
  maskedPaths?: string[];
  readonlyPaths?: string[];
}

export interface Mount {
  hostPath: string;
  containerPath: string;
  readOnly: boolean;
  propagation?: VolumeMount['mountPropagation'];
  /** Makes the mounts under it read-only too. `Enabled` needs `recursiveReadOnly`. */
  recursiveReadOnly?: 'IfPossible' | 'Enabled';
}

export interface Device {
  hostPath: string;
  containerPath: string;
  /** Any of `r`, `w` and `m`. */
  permissions: string;
}

export interface ResourceLimits {
  cpuShares?: number;
  cpuQuotaMicros?: number;
  cpuPeriodMicros?: number;
  memoryBytes?: number;
  oomScoreAdjust?: number;
  /** In bytes, by page size as cgroups name it, such as `2MB`. Needs `hugePages`. */
  hugePages?: Record<string, number>;
}

export interface ContainerConfig {
  sandbox: SandboxConfig;
  name: string;
  /** The restart count. */
  attempt: number;
  /** Reported back in the instance. */
  hash: string;
  /** As the pod names it. */
  image: string;
  /** The image that was found or pulled under that name, if the runtime has images. */
  imageId?: string;
  /** Replaces the image's entry point, if not empty. */
  command: string[];
  args: string[];
  env: Record<string, string>;
  workingDir?: string;
  /** The hosts file and the termination message file are among them. */
  mounts: Mount[];
  /** Needs `devices`. */
  devices?: Device[];
  /** Fully qualified names of CDI devices. Needs `cdiDevices`. */
  cdiDevices?: string[];
  /** Needs `containerAnnotations`. */
  annotations?: Record<string, string>;
  resources: ResourceLimits;
  security: Security;
  /** The instance whose PID namespace an ephemeral container joins. */
  pidTarget?: string;
  /** The container as the pod declares it, for `tty`, `stdin` and what a runtime records about it. */
  spec: Container;
  gracePeriodSeconds: number;
}
