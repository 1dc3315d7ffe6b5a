import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, onAbort, PLUGIN_REGISTRATION, type PluginHost } from '@podwright/contracts';
import { createClient, serve, type Server } from '@podwright/grpc-wire';
import { schema as devicePluginSchema } from './generated/device-plugin';
import { schema as podResourcesSchema } from './generated/pod-resources';
import type { Inventory } from './inventory';
import { podResourcesHandlers } from './pod-resources';

/** Takes plugins' registrations in both ways, and serves the PodResources API, until the agent stops. */
export async function openSockets(rootDir: string, host: PluginHost, inventory: Inventory): Promise<void> {
  const register = (resource: string, versions: string[], socket: string, signal: AbortSignal): Promise<void> => {
    const client = createClient(devicePluginSchema, { socket, peer: 'device plugin' });
    return inventory.register({ resource, versions, client, signal });
  };

  async function serveRegistration(directory: string): Promise<Server> {
    // A plugin learns from the loss of its socket that it must register again.
    for (const entry of await readdir(directory, { withFileTypes: true })) {
      if (entry.isSocket()) await rm(join(directory, entry.name), { force: true });
    }
    return serve(devicePluginSchema, {
      socket: join(directory, 'kubelet.sock'),
      handlers: {
        async Register({ resourceName: resource, version, endpoint }) {
          await register(resource, [version], join(directory, endpoint), host.signal).catch((error: unknown) => {
            host.log.warn('A device plugin could not register', { resource, error: messageOf(error) });
            throw error;
          });
          return {};
        },
      },
    });
  }

  async function open(name: string, warning: string, listen: (directory: string) => Promise<Server>): Promise<void> {
    const directory = join(rootDir, name);
    try {
      await mkdir(directory, { recursive: true, mode: 0o750 });
      const server = await listen(directory);
      onAbort(host.signal, () => server.close());
    } catch (error) {
      host.log.warn(warning, { directory, error: messageOf(error) });
    }
  }

  await open('device-plugins', 'Device plugins cannot register', serveRegistration);
  await open('pod-resources', 'The PodResources API is not served', (directory) =>
    serve(podResourcesSchema, {
      socket: join(directory, 'kubelet.sock'),
      handlers: podResourcesHandlers(host, inventory),
    }),
  );
  host
    .find(PLUGIN_REGISTRATION)
    ?.handle('DevicePlugin', ({ name, versions, endpoint }, signal) => register(name, versions, endpoint, signal));
}
