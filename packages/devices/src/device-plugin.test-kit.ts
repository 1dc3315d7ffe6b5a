// A device plugin on a real socket, for this package's tests and the end-to-end ones.
import { EventEmitter, once } from 'node:events';
import { basename, dirname, join } from 'node:path';
import { createClient, serve } from '@podwright/grpc-wire';
import { schema } from './generated/device-plugin';
import { schema as podResourcesSchema } from './generated/pod-resources';

async function callOnce(protocol, socket, method, request) {
  const client = createClient(protocol, { socket, peer: 'agent' });
  try {
    return await client.call(method as never, request as never, AbortSignal.timeout(60_000));
  } finally {
    client.close();
  }
}

export const podResources = (rootDir, method, request = {}) =>
  callOnce(podResourcesSchema, join(rootDir, 'pod-resources/kubelet.sock'), method, request);

/** A container gets its devices' IDs in `$GPUS`, and each as `/dev/gpu-ID`, which reads like `/dev/zero`. */
export function testPlugin({ socket, resource, ids, options = {}, response = {} }) {
  const changes = new EventEmitter();
  let unhealthy = [];
  let server;
  const handlers = {
    GetDevicePluginOptions: () => options,
    async *ListAndWatch(_, signal) {
      for (;;) {
        const changed = once(changes, 'change', { signal });
        changed.catch(() => {});
        const health = (id) => (unhealthy.includes(id) ? 'Unhealthy' : 'Healthy');
        yield { devices: ids.map((id, at) => ({ id, health: health(id), topology: { nodes: [{ id: at % 2 }] } })) };
        await changed;
      }
    },
    GetPreferredAllocation: ({ containerRequests: [{ available, allocationSize }] }) => ({
      containerResponses: [{ ids: available.toSorted().reverse().slice(0, allocationSize) }],
    }),
    Allocate({ containerRequests: [request] }) {
      const given = request.ids.toSorted();
      plugin.allocated.push(given.join());
      const devices = given.map((id) => ({
        containerPath: `/dev/gpu-${id}`,
        hostPath: '/dev/zero',
        permissions: 'rw',
      }));
      return { containerResponses: [{ envs: { GPUS: given.join() }, devices, ...response }] };
    },
    PreStartContainer(request) {
      plugin.preStarted.push(request.ids.toSorted().join());
      return {};
    },
  };
  const plugin = {
    allocated: [],
    preStarted: [],
    async listen() {
      plugin.stop();
      server = await serve(schema, { socket, handlers });
    },
    async register(fields = {}) {
      await plugin.listen();
      const request = { version: 'v1beta1', endpoint: basename(socket), resourceName: resource, ...fields };
      return callOnce(schema, join(dirname(socket), 'kubelet.sock'), 'Register', request);
    },
    markUnhealthy(...broken) {
      unhealthy = broken;
      changes.emit('change');
    },
    stop() {
      server?.close();
      server = undefined;
    },
  };
  return plugin;
}
