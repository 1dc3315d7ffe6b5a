import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadPackageDefinition, Server, ServerCredentials, status } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { createManualClock } from '@podwright/testing';
import { onTestFinished, vi } from 'vitest';
import { criRuntime } from './index';

const protos = ['cri', 'containerd-events', 'containerd-tasks'].map((name) =>
  join(import.meta.dirname, `../proto/${name}.proto`),
);
const api = loadPackageDefinition(loadSync(protos, { longs: Number, enums: String }));
const SERVICES = [
  api.runtime.v1.RuntimeService,
  api.runtime.v1.ImageService,
  api.containerd.services.events.v1.Events,
  api.containerd.services.tasks.v1.Tasks,
];

export const POD_LABELS = {
  'io.kubernetes.pod.name': 'web',
  'io.kubernetes.pod.namespace': 'shop',
  'io.kubernetes.pod.uid': 'u1',
};

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'podwright-cri-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A runtime on the manual clock, and a CRI server that holds one pod with one running container, `c1`. */
export async function startFake({ name = 'containerd', version = '1.6.20', streams = [], handlers = {} } = {}) {
  const folder = temporaryFolder();
  const clock = createManualClock();
  const sandbox = { id: 's1', state: 'SANDBOX_READY', labels: POD_LABELS, network: { ip: '10.0.0.2' } };
  const container = { id: 'c1', podSandboxId: 's1', state: 'CONTAINER_RUNNING', labels: POD_LABELS };
  const calls = [];
  const subscribers = [];
  const gone = { code: status.NOT_FOUND, details: 'not found' };
  const unary = {
    Version: () => ({ runtimeName: name, runtimeVersion: version }),
    ListPodSandbox: () => ({ items: [sandbox] }),
    ListContainers: () => ({ containers: [container] }),
    PodSandboxStatus: ({ podSandboxId }) => (podSandboxId === 's1' ? { status: sandbox } : Promise.reject(gone)),
    ContainerStatus: ({ containerId }) => (containerId === 'c1' ? { status: container } : Promise.reject(gone)),
    ...handlers,
  };
  const implementation = Object.fromEntries([
    ...streams.map((method) => [method, (call) => subscribers.push({ method, call })]),
    ...Object.entries(unary).map(([method, answer]) => [
      method,
      (call, reply) => {
        const { request } = call;
        calls.push({ method, request, call });
        new Promise((resolve) => resolve(answer(request))).then((value) => reply(null, value), reply);
      },
    ]),
  ]);
  const server = new Server();
  for (const { service } of SERVICES) server.addService(service, implementation);
  const endpoint = `unix://${folder}/cri.sock`;
  await new Promise((resolve) => server.bindAsync(endpoint, ServerCredentials.createInsecure(), resolve));

  const plugin = criRuntime({ endpoint, clock, logLinkDirectory: join(folder, 'links') });
  const ended = new AbortController();
  onTestFinished(() => {
    ended.abort();
    plugin.stop();
    server.forceShutdown();
  });
  const { runtime } = plugin;
  const { signal } = ended;
  return {
    runtime,
    signal,
    clock,
    folder,
    sandbox,
    container,
    calls,
    subscribers,
    instance: async () => (await runtime.list({ uid: 'u1', signal }))[0].instances[0],
    requestsOf: (wanted) => calls.filter(({ method }) => method === wanted).map(({ request }) => request),
    exit: (fields) => Object.assign(container, { state: 'CONTAINER_EXITED', finishedAt: clock.now() * 1e6, ...fields }),
  };
}

/** For what crosses a real socket or the file system. */
export const soon = (check) => vi.waitUntil(check, { timeout: 15_000, interval: 5 });
