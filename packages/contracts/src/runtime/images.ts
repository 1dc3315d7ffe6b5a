import type { SandboxConfig } from './config';

export interface Image {
  id: string;
  sizeBytes?: number;
  /** The user that it runs as by default: a number or a name, without a group. */
  user?: string;
}

export interface StoredImage extends Image {
  /** Its tags and digests. */
  names: string[];
  /** The runtime needs it, as it does the pause image. */
  pinned?: boolean;
}

export interface RegistryCredentials {
  server: string;
  username?: string;
  password?: string;
  identityToken?: string;
}

export interface PullProgress {
  doneBytes: number;
  totalBytes: number;
}

export interface PullOptions {
  credentials?: RegistryCredentials;
  /** That of the pod which the pull is for. */
  sandbox?: SandboxConfig;
  onProgress?: (progress: PullProgress) => void;
  signal: AbortSignal;
}

export interface Images {
  /** Resolves to nothing if the image is not on this machine. */
  find(name: string, signal: AbortSignal): Promise<Image | undefined>;
  pull(name: string, options: PullOptions): Promise<Image>;
  list?(signal: AbortSignal): Promise<StoredImage[]>;
  /** Removes it under all its names. Removing one that is gone succeeds. The caller checks that no instance uses it. */
  remove?(id: string, signal: AbortSignal): Promise<void>;
}
