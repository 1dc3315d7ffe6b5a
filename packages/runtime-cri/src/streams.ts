import { PodwrightError, type ProxiedStreams } from '@podwright/contracts';
import type { CriClient } from './client';

/** The runtime serves these streams itself, each at a URL that it gives out for one use. */
export function createStreams(client: CriClient): ProxiedStreams {
  async function urlOf(reply: Promise<{ url: string }>): Promise<URL> {
    // cri-dockerd leaves out the scheme.
    const url = (await reply).url.replace(/^\/\//, 'http://');
    if (URL.canParse(url)) return new URL(url);
    const fix = 'Configure its streaming server with an address.';
    throw new PodwrightError('operation-failed', `The runtime gave no absolute URL to stream from. ${fix}`);
  }

  return {
    kind: 'proxied',
    // A terminal has one output, and the runtime refuses a request for two.
    exec: (containerId, cmd, request, signal) =>
      urlOf(client.call('Exec', { containerId, cmd, ...request, stderr: request.stderr && !request.tty }, signal)),
    attach: (containerId, request, signal) =>
      urlOf(client.call('Attach', { containerId, ...request, stderr: request.stderr && !request.tty }, signal)),
    portForward: (podSandboxId, port, signal) => urlOf(client.call('PortForward', { podSandboxId, port }, signal)),
  };
}
