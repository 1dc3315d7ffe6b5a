// Joins a cluster as a node whose containers are worker threads.
//
//   npx tsx examples/worker-runtime/node.ts KUBECONFIG NODE-NAME NODE-IP examples/worker-runtime/programs
import { resolve } from 'node:path';
import { createAgent } from '@podwright/agent';
import { joinCluster } from '@podwright/cluster';
import { createWorkerRuntime } from './runtime.js';

const [kubeconfig, name, ip, programs] = process.argv.slice(2);
if (!kubeconfig || !name || !ip || !programs) throw new Error('Usage: node.ts KUBECONFIG NODE-NAME NODE-IP PROGRAMS');

const agent = createAgent({
  node: { name, ips: [ip] },
  log: { ...console, debug() {} },
  plugins: [
    { name: 'worker-threads', runtime: createWorkerRuntime({ programs: resolve(programs) }) },
    // The taint keeps away the pods that expect an image to be run.
    joinCluster({ kubeconfig, taints: [{ key: 'example.com/worker-threads', effect: 'NoSchedule' }] }),
  ],
});

// Threads end with the process. The next agent finds them gone, and restarts them.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void agent.stop().then(() => process.exit()));
await agent.start();
