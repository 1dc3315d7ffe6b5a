import type { FieldPath } from './errors';
import type { PluginHost } from './host';
import type { Device, Mount, SandboxConfig } from './runtime/config';
import type { RegistryCredentials } from './runtime/images';
import type { ContainerRequest, PreparedVolume } from './setup';
import type { Pod, PodManifest } from './wire/pod';

export type MaybeAsync<T> = T | Promise<T>;

export interface StepContext<Host = PluginHost> {
  pod: Pod;
  host: Host;
  signal: AbortSignal;
}

export interface PrepareContext<Host = PluginHost> extends StepContext<Host> {
  /** Says in the pod's status what this call is waiting for, until it settles or says something else. */
  reportWaiting: (message: string) => void;
}

export interface CredentialsContext<Host = PluginHost> extends StepContext<Host> {
  /** Whether the setup has credentials for the image already. The pull waits for every step, so a slow one may give up. */
  hasOthers: boolean;
}

/** What a step adds to a pod's sandbox. Lists are appended. The rest replaces what the setup chose. */
export interface SandboxDelta extends Partial<
  Pick<SandboxConfig, 'dns' | 'hostPorts' | 'annotations' | 'sysctls' | 'cgroupParent' | 'runtimeHandler'>
> {
  supplementalGroups?: number[];
}

/** What a step adds to a container. */
export interface ContainerDelta {
  /** Set before the container's own `env`, which may refer to them as `$(NAME)` or override them. */
  env?: Record<string, string>;
  /** Volumes of the pod that this step has set up, by name. They are mounted as the container's `volumeMounts` say. */
  volumes?: Record<string, PreparedVolume>;
  mounts?: Mount[];
  devices?: Device[];
  cdiDevices?: string[];
  annotations?: Record<string, string>;
  supplementalGroups?: number[];
}

/**
 * One part of readying a pod, run around the agent's `setup`. Calls for one pod do not overlap, except that its
 * containers may be adjusted at the same time. Any call may be repeated, and one that rejects is retried.
 *
 * A step returns deltas, so it cannot erase another's work. Two that set one variable, path or field are an error.
 */
export interface PodStep<Host = PluginHost> {
  /**
   * The fields that this step takes off the list of refusals, each with all that is under it. It must be pure:
   * `podwright validate` asks too, with no agent.
   */
  honours?(pod: PodManifest): FieldPath[];
  /**
   * Called before the first sandbox, on adoption, and when the pod changes. It may wait, and holds up no other pod.
   * What it has set in `host.state` is stored before a container starts.
   */
  prepare?(context: PrepareContext<Host>): MaybeAsync<void>;
  adjustSandbox?(context: StepContext<Host>): MaybeAsync<SandboxDelta | undefined>;
  /** Called before each instance is created, and at times to learn whether one that runs could be made again. */
  adjustContainer?(context: StepContext<Host> & ContainerRequest): MaybeAsync<ContainerDelta | undefined>;
  /** Tried after the pod's own Secrets. If it rejects, the credentials of the other steps are still tried. */
  credentials?(image: string, context: CredentialsContext<Host>): MaybeAsync<RegistryCredentials[]>;
  /** Brings what `prepare` made to the resources that the pod now has. */
  resize?(context: StepContext<Host>): MaybeAsync<void>;
  /**
   * Called in reverse order, once nothing of the pod runs and `prepare` has settled. It is also called with no
   * `prepare` before it: for an orphan, and for a pod that was rejected.
   */
  release?(uid: string, signal: AbortSignal, host: Host): MaybeAsync<void>;
  /** The UIDs that it holds something for outside `host.state`, so that orphans among them are released. */
  list?(host: Host): MaybeAsync<string[]>;
}
