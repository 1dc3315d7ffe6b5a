// A runtime whose containers are worker threads. It knows nothing of probes, restarts or order.
import type { Runtime } from '@podwright/contracts';
import { createRuntimeStore } from '@podwright/runtime-kit';
import { createThread } from './thread.js';

export function createWorkerRuntime({ programs }: { programs: string }): Runtime {
  const store = createRuntimeStore({ createContainer: (container) => createThread(container, programs) });
  return {
    ...store.methods,
    // It claims nothing, so a pod that asks for a volume or a user is told why it cannot start.
    capabilities: {},
    info: async () => ({ name: 'worker', version: process.versions.node }),
    async *logs(id, options) {
      yield* store.container(id).output.read(options);
    },
  };
}
