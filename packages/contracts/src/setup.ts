import type { Problem } from './errors';
import type { ContainerConfig, ResourceLimits, SandboxConfig } from './runtime/config';
import type { Image, RegistryCredentials } from './runtime/images';
import type { Instance } from './runtime/observed';
import type { Container } from './wire/container';
import type { ConfigMap, Secret, Service } from './wire/objects';
import type { Pod, PodManifest } from './wire/pod';
import type { Volume } from './wire/volume';

/** The host's side of a volume that is ready to mount. */
export interface PreparedVolume {
  hostPath: string;
  readOnly?: boolean;
}

export interface ContainerRequest {
  pod: Pod;
  container: Container;
  sandbox: SandboxConfig;
  /** The node's addresses, for a pod on the host's network. */
  podIps: string[];
  attempt: number;
  image?: Image;
  /** The volumes that steps have set up, by name. */
  volumes?: Record<string, PreparedVolume>;
  signal: AbortSignal;
}

/** Makes what a pod needs on the machine. Calls for one pod do not overlap, and any may be repeated. */
export interface PodSetup {
  /**
   * Readies the pod's volumes and cgroup, and keeps the volumes' contents current until `release`. It is called before
   * the first sandbox, on adoption, and when the pod changes; what is already in place, mounts included, is kept.
   * Rejects with `unsupported`, naming the field, for a pod that cannot be honoured.
   * `reportWaiting` puts what it is waiting for into the pod's status.
   */
  prepare(pod: Pod, signal: AbortSignal, reportWaiting?: (message: string) => void): Promise<void>;
  /** The fields for which `prepare` would refuse the pod. It changes nothing. */
  refusals?(pod: PodManifest): Problem[];
  sandboxConfig(pod: Pod, attempt: number, signal?: AbortSignal): Promise<SandboxConfig>;
  /** Follows a `prepare` that succeeded. Rejects, saying why, if an object or key that the container needs is missing. */
  containerConfig(request: ContainerRequest): Promise<ContainerConfig>;
  /** The limits that `containerConfig` would give the container. Without this, pods are not resized in place. */
  containerResources?(pod: Pod, container: Container): ResourceLimits;
  /** Brings the pod's cgroup to the resources that `pod` has. */
  resize?(pod: Pod, signal: AbortSignal): Promise<void>;
  /** To be tried in order. With none, the pull is anonymous. */
  pullCredentials(pod: Pod, image: string, signal: AbortSignal): Promise<RegistryCredentials[]>;
  /** The end of the instance's termination message file, or an empty string. */
  terminationMessage(instance: Instance): Promise<string>;
  /** Nothing of the pod runs any more: removes its volumes and cgroup. It needs no earlier `prepare`. */
  release(uid: string, signal: AbortSignal): Promise<void>;
  /** Releases the pod, and removes its folder too. */
  remove(uid: string, signal: AbortSignal): Promise<void>;
  /** The UIDs of the pods that have a folder. */
  list(): Promise<string[]>;
}

export interface VolumeContext {
  pod: Pod;
  /** An empty or earlier-used folder that is this volume's own. */
  directory: string;
  signal: AbortSignal;
}

/** A kind of volume, registered under its key in a pod's `volumes`, such as `nfs`. */
export interface VolumeKind {
  /** Resolves to the host path to mount. It may be called again for a volume that is in use. */
  setUp(volume: Volume, context: VolumeContext): Promise<PreparedVolume>;
  /** Undoes `setUp`. The agent may have restarted in between. */
  tearDown?(directory: string, signal: AbortSignal): Promise<void>;
}

interface ObjectKinds {
  ConfigMap: ConfigMap;
  Secret: Secret;
}

export interface TokenRequest {
  audience?: string;
  expirationSeconds?: number;
}

/** Where the objects that pods refer to come from. A call rejects if the answer cannot be known now. */
export interface ObjectSource {
  /** From the pod's namespace. Resolves to nothing if there is no such object. */
  get<K extends keyof ObjectKinds>(
    kind: K,
    name: string,
    pod: Pod,
    signal: AbortSignal,
  ): Promise<ObjectKinds[K] | undefined>;
  /** Calls back when the object may have changed, until the signal aborts. */
  follow?(kind: keyof ObjectKinds, name: string, pod: Pod, onChange: () => void, signal: AbortSignal): void;
  /** The Services of the pod's namespace, and `default/kubernetes`. */
  services?(pod: Pod, signal: AbortSignal): Promise<Service[]>;
  /** A token of the pod's service account, bound to the pod. `expiresAt` is in milliseconds since the epoch. */
  token?(request: TokenRequest, pod: Pod, signal: AbortSignal): Promise<{ token: string; expiresAt: number }>;
}
