import type { ContainerConfig, ResourceLimits, SandboxConfig } from './config';
import type { Images } from './images';
import type { ObservedPod } from './observed';
import type { RuntimeStats } from './stats';
import type { DirectStreams, LogEntry, LogOptions, ProxiedStreams } from './streams';

/** What a runtime can honour. A pod that needs what it leaves out does not start, and is told which field is why. */
export interface Capabilities {
  /** Containers have a file system of their own, into which volumes are mounted. */
  mounts?: boolean;
  /** Pods have an address, a host name, DNS settings, a hosts file, host ports and sysctls of their own. */
  podNetwork?: boolean;
  /** Users, groups, capabilities, profiles and the choice of PID and IPC namespaces. */
  securityContext?: boolean;
  /** CPU and memory limits, and a cgroup parent. */
  resourceLimits?: boolean;
  /** An exec that times out is killed, and not only abandoned. */
  killsTimedOutExec?: boolean;
  /** Containers keep running when the agent stops, and the next agent finds them. */
  outlivesAgent?: boolean;
  /** It provides extended resources, such as `nvidia.com/gpu`, by itself, from the container's `spec`. */
  extendedResources?: boolean;
  /** `updateResources`. */
  resize?: boolean;
  /** `images.list` and `images.remove`. */
  imageRemoval?: boolean;
  /** Other programs keep images in the same store, so only one that the agent pulled may be removed. */
  sharedImages?: boolean;
  /** `stats`. */
  stats?: boolean;

  // Each of the rest stands for the field of a config that names it. The runtime acts on that field, or rejects with
  // `unsupported` where its daemon cannot.
  devices?: boolean;
  cdiDevices?: boolean;
  containerAnnotations?: boolean;
  hugePages?: boolean;
  runtimeHandlers?: boolean;
  userNamespaces?: boolean;
  strictGroups?: boolean;
  recursiveReadOnly?: boolean;
}

export interface RuntimeInfo {
  /** The scheme of container IDs, such as `containerd`. */
  name: string;
  version: string;
  /** Why pods cannot be given a network yet, if they cannot. */
  networkProblem?: string;
  /** What a RuntimeClass may name, if the runtime tells. The default one has an empty name. */
  handlers?: { name: string; recursiveReadOnlyMounts?: boolean; userNamespaces?: boolean }[];
  features?: { supplementalGroupsPolicy?: boolean };
}

export interface ExecResult {
  exitCode: number;
  /** Standard output, then standard error. A runtime may cut it, at 10 KiB or more. */
  output: string;
}

/**
 * Sandboxes and containers, and nothing of restarts, probes or order.
 *
 * Calls may overlap. Each rejects soon after its signal aborts, and may have taken effect all the same. Errors are
 * `PodwrightError`s: `unavailable` if the daemon does not answer, `not-found` for an unknown ID.
 */
export interface Runtime {
  readonly capabilities: Capabilities;
  /** Also the health check: it rejects while the runtime cannot serve. */
  info(signal: AbortSignal): Promise<RuntimeInfo>;
  /**
   * The pods that are this runtime's to look after, or just one. It shows the effect of every call that has resolved
   * and every change that `watch` has told of. An exit's details are final when first shown.
   */
  list(options: { uid?: string; signal: AbortSignal }): Promise<ObservedPod[]>;
  /**
   * Tells of changes that no call asked for, such as an exit: with the pod's UID, or with none when anything may have
   * changed. A hint may be lost, late or doubled. It reconnects by itself until the signal aborts, and never throws.
   * Without this method the agent lists each second.
   */
  watch?(onChange: (uid?: string) => void, signal: AbortSignal): void;

  /** Resolves to the ID of a sandbox that is ready. */
  createSandbox(config: SandboxConfig, signal: AbortSignal): Promise<string>;
  /** Kills what still runs in it and frees its network. Stopping one that is stopped or gone succeeds. */
  stopSandbox(id: string, signal: AbortSignal): Promise<void>;
  /** Removes it with its containers. Removing one that is gone succeeds. */
  removeSandbox(id: string, signal: AbortSignal): Promise<void>;

  /** Rejects with `conflict` if the pod has an instance of this name and attempt. */
  createContainer(sandboxId: string, config: ContainerConfig, signal: AbortSignal): Promise<string>;
  /** If the command cannot be run it rejects, and the instance shows as exited with a code other than 0. */
  startContainer(id: string, signal: AbortSignal): Promise<void>;
  /**
   * Sends SIGTERM, then SIGKILL after the grace; with no grace, SIGKILL alone. Resolves once the container has exited.
   * A second call may overlap the first to cut it short. Stopping one that is stopped or gone succeeds.
   */
  stopContainer(id: string, options: { graceMs: number; signal: AbortSignal }): Promise<void>;
  /** Kills it if it runs. Removing one that is gone succeeds. */
  removeContainer(id: string, signal: AbortSignal): Promise<void>;

  /** Changes the CPU and memory of a running instance. Repeating it changes nothing. */
  updateResources?(id: string, resources: ResourceLimits, signal: AbortSignal): Promise<void>;
  /** For exec probes and hooks. Rejects with `timeout` once `timeoutMs` has passed. */
  exec?(id: string, command: string[], options: { timeoutMs?: number; signal: AbortSignal }): Promise<ExecResult>;
  /** Absent where `image` has no meaning. */
  readonly images?: Images;
  readonly stats?: RuntimeStats;
  logs?(id: string, options: LogOptions): AsyncIterable<LogEntry>;
  /** Has the runtime write to a new `logFile`, after the old one was renamed. */
  reopenLog?(id: string, signal: AbortSignal): Promise<void>;
  /** For `kubectl exec`, `attach` and `port-forward`. */
  readonly streams?: ProxiedStreams | DirectStreams;
  setPodCidr?(cidr: string, signal: AbortSignal): Promise<void>;
  /** The driver whose names it takes as a `cgroupParent`, or nothing if it does not say. */
  cgroupDriver?(signal: AbortSignal): Promise<'cgroupfs' | 'systemd' | undefined>;
  /** Removes a folder that holds files which containers wrote as another user, for an agent that is not root. */
  removeFolder?(path: string, signal: AbortSignal): Promise<void>;
}

/**
 * Confines a runtime to what one `podwright run` made. Without a scope it owns the node, as a kubelet would, and sees
 * every pod but those of runs.
 */
export interface RunScope {
  /** Goes on everything that the runtime makes, as a label's value. */
  id: string;
  /** Whether the run with this ID is known to have died, so that what it left may be removed. */
  isAbandoned(id: string): Promise<boolean>;
}
