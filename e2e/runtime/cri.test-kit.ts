import { randomUUID } from 'node:crypto';
import { silentLog } from '@podwright/contracts';
import { criRuntime } from '@podwright/runtime-cri';
import { onTestFinished } from 'vitest';
import { LAB } from '../kit/lab';

export const IMAGE = 'lab.test/busybox:1';
export const IDLE = 'trap exit TERM; sleep 600 & wait';

/** A runtime on the lab's containerd, whose pods are removed when the test ends. */
export function connect(options = {}) {
  const plugin = criRuntime({ endpoint: process.env.LAB_CRI, ...options });
  const { runtime } = plugin;
  const ended = new AbortController();
  const { signal } = ended;
  const made = [];
  onTestFinished(async () => {
    for (const id of made) await runtime.removeSandbox(id, signal);
    ended.abort();
    await plugin.stop();
  });

  async function startPod(script: string, { uid = randomUUID(), sandbox: fields = {}, container = {} } = {}) {
    const sandbox = {
      pod: { name: 'web', namespace: 'shop', uid },
      attempt: 0,
      labels: {},
      annotations: {},
      hostname: 'web',
      namespaces: { network: 'pod', ipc: 'pod', pid: 'container' },
      hostPorts: [],
      probePorts: [],
      logDirectory: `${LAB}/cri-logs/${randomUUID()}`,
      sysctls: {},
      security: {},
      ...fields,
    };
    const sandboxId = await runtime.createSandbox(sandbox, signal);
    made.push(sandboxId);
    const config = {
      sandbox,
      name: 'app',
      attempt: 0,
      hash: 'c0ffee',
      image: IMAGE,
      command: ['sh', '-c', script],
      args: [],
      env: {},
      mounts: [],
      resources: {},
      security: {},
      spec: { name: 'app' },
      gracePeriodSeconds: 30,
      ...container,
    };
    const id = await runtime.createContainer(sandboxId, config, signal);
    await runtime.startContainer(id, signal);
    const observe = async () => (await runtime.list({ uid, signal }))[0];
    return { uid, id, sandboxId, sandbox, observe };
  }

  return { runtime, signal, startPod, start: () => plugin.start({ log: silentLog, signal }) };
}
