import { execFile, execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { silentLog } from '@podwright/contracts';
import { criRuntime } from '@podwright/runtime-cri';
import { dockerRuntime } from '@podwright/runtime-docker';
import { backend, LAB } from '../kit/lab';
import { IDLE, IMAGE } from '../kit/specs';

export const PAUSE = 'lab.test/pause:1';

export const docker = async (...args: string[]) => (await promisify(execFile)('docker', args)).stdout.trim();

export const ctr = (...args: string[]) =>
  execFileSync('ctr', ['-a', process.env.LAB_CRI.slice('unix://'.length), '-n', 'k8s.io', ...args]).toString();

export const labRuntime = (options = {}) =>
  backend === 'docker'
    ? dockerRuntime({ pauseImage: PAUSE, ...options })
    : criRuntime({ endpoint: process.env.LAB_CRI, ...options });

/** A runtime on the lab's backend, whose pods are removed when the test of this context ends. */
export function connect({ onTestFinished }, options = {}) {
  const plugin = labRuntime(options);
  const { runtime } = plugin;
  const ended = new AbortController();
  const { signal } = ended;
  const made = [];
  onTestFinished(async () => {
    for (const id of made) await runtime.removeSandbox(id, signal);
    ended.abort();
    await plugin.stop();
  });

  async function startSandbox(fields = {}, uid: string = randomUUID()) {
    const sandbox = {
      pod: { name: 'web', namespace: 'shop', uid },
      attempt: 0,
      labels: {},
      annotations: {},
      hostname: 'web',
      namespaces: { network: 'pod', ipc: 'pod', pid: 'container' },
      hostPorts: [],
      probePorts: [],
      logDirectory: `${LAB}/runtime-logs/${randomUUID()}`,
      scratchDirectory: `${LAB}/runtime-scratch/${randomUUID()}`,
      sysctls: {},
      security: {},
      ...fields,
    };
    const sandboxId = await runtime.createSandbox(sandbox, signal);
    made.push(sandboxId);
    return { sandbox, sandboxId };
  }

  async function startPod(script = IDLE, { uid = randomUUID(), sandbox: fields = {}, container = {} } = {}) {
    const { sandbox, sandboxId } = await startSandbox(fields, uid);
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
    return {
      uid,
      id,
      sandboxId,
      sandbox,
      config,
      observe: async () => (await runtime.list({ uid, signal }))[0],
      sh: async (line: string, more = {}) => (await runtime.exec(id, ['sh', '-c', line], { signal, ...more })).output,
      async log(more = {}) {
        let text = '';
        for await (const { data } of runtime.logs(id, { signal, ...more })) text += data;
        return text;
      },
    };
  }

  return { runtime, signal, startSandbox, startPod, start: () => plugin.start({ log: silentLog, signal }) };
}
