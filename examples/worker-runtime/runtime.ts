// A runtime whose containers are worker threads. It keeps the books, and knows nothing of probes, restarts or order.
import { randomUUID } from 'node:crypto';
import {
  onAbort,
  PodwrightError,
  type ObservedPod,
  type PodRef,
  type Runtime,
  type Sandbox,
} from '@podwright/contracts';
import { createThread, type Thread } from './thread.js';

export function createWorkerRuntime({ programs }: { programs: string }): Runtime {
  const sandboxes = new Map<string, { pod: PodRef; sandbox: Sandbox }>();
  const threads = new Map<string, Thread>();
  const watchers = new Set<(uid: string) => void>();
  const idsIn = (sandboxId: string): string[] =>
    [...threads].filter(([, { instance }]) => instance.sandboxId === sandboxId).map(([id]) => id);

  const runtime: Runtime = {
    // It claims nothing, so a pod that asks for a volume or a user is told why it cannot start.
    capabilities: {},
    info: async () => ({ name: 'worker', version: process.versions.node }),
    async list({ uid, signal }) {
      signal.throwIfAborted();
      const pods = new Map<string, ObservedPod>();
      for (const { pod, sandbox } of sandboxes.values()) {
        if (!pods.has(pod.uid)) pods.set(pod.uid, { pod, sandboxes: [], instances: [] });
        pods.get(pod.uid)?.sandboxes.push(sandbox);
      }
      for (const thread of threads.values()) pods.get(thread.uid)?.instances.push(thread.instance);
      return structuredClone([...pods.values()].filter(({ pod }) => uid === undefined || pod.uid === uid));
    },
    watch(onChange, signal) {
      watchers.add(onChange);
      onAbort(signal, () => watchers.delete(onChange));
    },

    async createSandbox({ pod, attempt, annotations }) {
      const id = randomUUID();
      const network = { hostNetwork: true, ips: [] };
      sandboxes.set(id, {
        pod,
        sandbox: { id, attempt, annotations, state: 'ready', createdAt: Date.now(), ...network },
      });
      return id;
    },
    async stopSandbox(id, signal) {
      Object.assign(sandboxes.get(id)?.sandbox ?? {}, { state: 'stopped' });
      await Promise.all(idsIn(id).map((each) => runtime.stopContainer(each, { graceMs: 0, signal })));
    },
    async removeSandbox(id, signal) {
      await Promise.all(idsIn(id).map((each) => runtime.removeContainer(each, signal)));
      sandboxes.delete(id);
    },

    async createContainer(sandboxId, config) {
      if (!sandboxes.has(sandboxId)) throw new PodwrightError('not-found', `There is no sandbox ${sandboxId}`);
      const isTwin = ({ uid, instance }: Thread): boolean =>
        uid === config.sandbox.pod.uid && instance.name === config.name && instance.attempt === config.attempt;
      if ([...threads.values()].some(isTwin)) throw new PodwrightError('conflict', `${config.name} exists already`);
      const id = randomUUID();
      threads.set(id, createThread(id, sandboxId, config));
      return id;
    },
    async startContainer(id) {
      const thread = threads.get(id);
      if (!thread) throw new PodwrightError('not-found', `There is no container ${id}`);
      thread.start(programs, () => watchers.forEach((tell) => tell(thread.uid)));
    },
    stopContainer: async (id, { graceMs, signal }) => threads.get(id)?.stop(graceMs, signal),
    async removeContainer(id, signal) {
      await threads.get(id)?.stop(0, signal);
      threads.delete(id);
    },
  };
  return runtime;
}
