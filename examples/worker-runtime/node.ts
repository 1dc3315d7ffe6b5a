// Joins a cluster as a node whose containers are worker threads.
//
//   npx tsx examples/worker-runtime/node.ts KUBECONFIG NODE-NAME NODE-IP examples/worker-runtime/programs
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { createAgent } from '@podwright/agent';
import { joinCluster } from '@podwright/cluster';
import { readKubeconfig } from '@podwright/kube-client';
import { kubeletServer } from '@podwright/server';
import { createWorkerRuntime } from './runtime.js';

const [kubeconfig, name, ip, programs] = process.argv.slice(2);
if (!kubeconfig || !name || !ip || !programs) throw new Error('Usage: node.ts KUBECONFIG NODE-NAME NODE-IP PROGRAMS');

// The taint keeps away the pods that expect an image to be run.
const cluster = joinCluster({ kubeconfig, taints: [{ key: 'example.com/worker-threads', effect: 'NoSchedule' }] });

// For `kubectl logs` the API server calls this node, with a certificate that the cluster's CA has signed.
const { ca } = await readKubeconfig(kubeconfig);
const clientCaFile = join(mkdtempSync(join(tmpdir(), 'worker-node-')), 'ca.crt');
writeFileSync(clientCaFile, ca ?? '');
process.once('exit', () => rmSync(dirname(clientCaFile), { recursive: true }));
const server = kubeletServer({
  address: ip,
  authentication: { clientCaFile: ca && clientCaFile, reviewToken: cluster.reviewToken },
  authorization: { reviewAccess: cluster.reviewAccess },
});

const agent = createAgent({
  node: { name, ips: [ip] },
  log: { ...console, debug() {} },
  plugins: [{ name: 'worker-threads', runtime: createWorkerRuntime({ programs: resolve(programs) }) }, cluster, server],
});

// Threads end with the process. The next agent finds them gone, and restarts them.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void agent.stop().then(() => process.exit()));
await agent.start();
