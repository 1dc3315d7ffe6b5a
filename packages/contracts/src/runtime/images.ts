export interface Image {
  id: string;
  sizeBytes?: number;
  /** The user that it runs as by default: a number or a name, without a group. */
  user?: string;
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
  onProgress?: (progress: PullProgress) => void;
  signal: AbortSignal;
}

export interface Images {
  /** Resolves to nothing if the image is not on this machine. */
  find(name: string, signal: AbortSignal): Promise<Image | undefined>;
  pull(name: string, options: PullOptions): Promise<Image>;
}
