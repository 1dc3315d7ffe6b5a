import { resolve } from 'node:path';
import { PodwrightError } from '@podwright/contracts';

/** The kubelet's default. */
export const DEFAULT_ENDPOINT = 'unix:///run/containerd/containerd.sock';

/** The socket's path, from a `unix://` URL or a bare path. */
export function socketOf(endpoint: string): string {
  const path = endpoint.replace(/^unix:(\/\/)?/, '');
  if (!path || /^[a-z][a-z0-9+.-]*:/i.test(path)) {
    const message = `The CRI endpoint ${JSON.stringify(endpoint)} is not a Unix socket. Give one like ${DEFAULT_ENDPOINT}.`;
    throw new PodwrightError('invalid-argument', message);
  }
  return resolve(path);
}
