import { randomBytes } from 'node:crypto';
import {
  onAbort,
  PodwrightError,
  systemClock,
  withDeadline,
  type Clock,
  type ContainerConfig,
  type ObservedPod,
  type Plugin,
  type PodRef,
  type Runtime,
  type Sandbox,
} from '@podwright/contracts';
import { abortable } from './abortable';
import { createContainer, type ProcessContainer } from './container';
import { createGroups } from './groups';
import { attach, dial, execCaptured, execStreamed } from './sessions';

export interface ProcessRuntimeOptions {
  /** What a container's own `env` is added to. By default the agent's `PATH`, `HOME`, user, locale and time zone. */
  env?: Record<string, string>;
  /** How much of each instance's newest output is kept. 1 MiB by default. */
  maxLogBytes?: number;
  clock?: Clock;
}

interface SandboxEntry {
  pod: PodRef;
  sandbox: Sandbox;
  containers: Map<string, ProcessContainer>;
}

// Not the whole environment: it may hold the agent's credentials.
const INHERITED = ['PATH', 'HOME', 'USER', 'LOGNAME', 'LANG', 'LC_ALL', 'TZ', 'TMPDIR'];

function inheritedEnv(): Record<string, string> {
  return Object.fromEntries(INHERITED.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}

function checkRunnable({ name, command, args, spec }: ContainerConfig): void {
  const refuse = (why: string): never => {
    throw new PodwrightError('unsupported', `Container ${name} ${why}, or use a container runtime.`);
  };
  if (command.length + args.length === 0) refuse('has no command, and the process runtime has no images. Set command');
  if (spec.tty) refuse('sets tty, and the process runtime has no terminals. Remove tty');
}

function find<T>(entries: Map<string, T>, kind: string, id: string): T {
  const entry = entries.get(id);
  if (!entry) throw new PodwrightError('not-found', `The process runtime has no ${kind} ${id}`);
  return entry;
}

const newId = (): string => randomBytes(16).toString('hex');

/** Runs each container's command as a process of this host and this user, with no isolation. */
export function processRuntime(options: ProcessRuntimeOptions = {}): Plugin & { runtime: Runtime } {
  const { env: baseEnv = inheritedEnv(), maxLogBytes = 1024 * 1024, clock = systemClock } = options;
  const groups = createGroups(clock);
  const sandboxes = new Map<string, SandboxEntry>();
  const containers = new Map<string, ProcessContainer>();
  const watchers = new Set<(uid: string) => void>();
  const container = (id: string): ProcessContainer => find(containers, 'container', id);

  function observe(uid?: string): ObservedPod[] {
    const pods = new Map<string, ObservedPod>();
    for (const { pod, sandbox, containers } of sandboxes.values()) {
      if (uid !== undefined && pod.uid !== uid) continue;
      const observed = pods.get(pod.uid) ?? { pod, sandboxes: [], instances: [] };
      pods.set(pod.uid, observed);
      observed.sandboxes.push({ ...sandbox });
      for (const each of containers.values()) observed.instances.push(each.instance());
    }
    return [...pods.values()];
  }

  async function stopSandbox(id: string): Promise<void> {
    const entry = sandboxes.get(id);
    if (!entry) return;
    entry.sandbox.state = 'stopped';
    await Promise.all([...entry.containers.values()].map((each) => each.stop(0)));
  }

  async function removeContainer(id: string): Promise<void> {
    const removed = containers.get(id);
    if (!removed) return;
    await removed.discard();
    containers.delete(id);
    sandboxes.get(removed.instance().sandboxId)?.containers.delete(id);
  }

  async function removeSandbox(id: string): Promise<void> {
    await stopSandbox(id);
    await Promise.all([...(sandboxes.get(id)?.containers.keys() ?? [])].map(removeContainer));
    sandboxes.delete(id);
  }

  function readySandbox(id: string): SandboxEntry {
    const entry = find(sandboxes, 'sandbox', id);
    if (entry.sandbox.state !== 'ready') throw new PodwrightError('operation-failed', `Sandbox ${id} has been stopped`);
    return entry;
  }

  const runtime: Runtime = {
    capabilities: { killsTimedOutExec: true },
    async info(signal) {
      signal.throwIfAborted();
      if (process.platform === 'win32') {
        throw new PodwrightError('unsupported', 'The process runtime needs POSIX process groups. Use WSL or Docker.');
      }
      return { name: 'process', version: process.versions.node };
    },
    async list({ uid, signal }) {
      signal.throwIfAborted();
      return observe(uid);
    },
    watch(onChange, signal) {
      const watcher = (uid: string): void => onChange(uid);
      watchers.add(watcher);
      onAbort(signal, () => watchers.delete(watcher));
    },

    async createSandbox({ pod: { name, namespace, uid }, attempt, annotations }, signal) {
      signal.throwIfAborted();
      const id = newId();
      sandboxes.set(id, {
        pod: { name, namespace, uid },
        sandbox: { id, attempt, state: 'ready', createdAt: clock.now(), ips: [], hostNetwork: true, annotations },
        containers: new Map(),
      });
      return id;
    },
    stopSandbox: (id, signal) => abortable(stopSandbox(id), signal),
    removeSandbox: (id, signal) => abortable(removeSandbox(id), signal),

    async createContainer(sandboxId, config, signal) {
      signal.throwIfAborted();
      const entry = readySandbox(sandboxId);
      const { uid } = entry.pod;
      checkRunnable(config);
      if (observe(uid)[0]?.instances.some(({ name, attempt }) => name === config.name && attempt === config.attempt)) {
        throw new PodwrightError('conflict', `Attempt ${config.attempt} of container ${config.name} exists already`);
      }
      const id = newId();
      const onExit = (): void => watchers.forEach((watcher) => watcher(uid));
      const created = createContainer({ id, sandboxId, config, baseEnv, maxLogBytes, groups, clock, onExit });
      containers.set(id, created);
      entry.containers.set(id, created);
      return id;
    },
    async startContainer(id, signal) {
      signal.throwIfAborted();
      readySandbox(container(id).instance().sandboxId);
      await container(id).start();
    },
    stopContainer: (id, { graceMs, signal }) =>
      abortable(containers.get(id)?.stop(graceMs) ?? Promise.resolve(), signal),
    removeContainer: (id, signal) => abortable(removeContainer(id), signal),

    async exec(id, command, { timeoutMs, signal }) {
      if (timeoutMs === undefined) return execCaptured(container(id), command, signal);
      const deadline = { clock, ms: timeoutMs, signal, what: 'The command' };
      return withDeadline(deadline, (inner) => execCaptured(container(id), command, inner));
    },
    async *logs(id, logOptions) {
      yield* container(id).output.read(logOptions);
    },
    streams: {
      kind: 'direct',
      exec: async (id, command, terminal, signal) => execStreamed(container(id), { command, terminal, signal }),
      attach: async (id, terminal, signal) => attach(container(id), terminal, signal),
      async dial(sandboxId, port, signal) {
        readySandbox(sandboxId);
        return dial(port, signal);
      },
    },
  };

  return {
    name: 'process-runtime',
    runtime,
    // No later agent could find these processes again.
    async stop() {
      await Promise.all([...sandboxes.keys()].map(removeSandbox));
      groups.close();
    },
  };
}
