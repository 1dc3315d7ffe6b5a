import {
  PodwrightError,
  systemClock,
  withDeadline,
  type Clock,
  type Plugin,
  type Pod,
  type Problem,
  type Runtime,
} from '@podwright/contracts';
import { createLogBuffer, createRuntimeStore } from '@podwright/runtime-kit';
import { createContainer, type ProcessContainer } from './container';
import { createGroups } from './groups';
import { attach, dial, execCaptured, execStreamed } from './sessions';
import { checkRunnable, unsupported } from './unsupported';

export interface ProcessRuntimeOptions {
  /** What a container's own `env` is added to. By default the agent's `PATH`, `HOME`, user, locale and time zone. */
  env?: Record<string, string>;
  /** How much of each instance's newest output is kept. 1 MiB by default. */
  maxLogBytes?: number;
  /** How much of it is kept for a reader that is behind. 128 MiB by default. */
  maxLogBacklogBytes?: number;
  clock?: Clock;
}

export interface ProcessPlugin extends Plugin {
  runtime: Runtime;
  /** The fields for which it would refuse a container of the pod, beyond what its capabilities say. */
  unsupported(pod: Pod): Problem[];
}

// Not the whole environment: it may hold the agent's credentials.
const INHERITED = ['PATH', 'HOME', 'USER', 'LOGNAME', 'LANG', 'LC_ALL', 'TZ', 'TMPDIR'];

function inheritedEnv(): Record<string, string> {
  return Object.fromEntries(INHERITED.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}

/** Runs each container's command as a process of this host and this user, with no isolation. */
export function processRuntime(options: ProcessRuntimeOptions = {}): ProcessPlugin {
  const { env: baseEnv = inheritedEnv(), maxLogBytes, maxLogBacklogBytes, clock = systemClock } = options;
  const groups = createGroups(clock);
  const store = createRuntimeStore({
    clock,
    createContainer(created) {
      checkRunnable(created.config);
      const output = createLogBuffer({ clock, maxBytes: maxLogBytes, maxBacklogBytes: maxLogBacklogBytes });
      return createContainer({ ...created, baseEnv, output, groups, clock });
    },
  });
  const container = (id: string): ProcessContainer => store.container(id);

  const runtime: Runtime = {
    ...store.methods,
    capabilities: { killsTimedOutExec: true },
    async info(signal) {
      signal.throwIfAborted();
      if (process.platform === 'win32') {
        throw new PodwrightError('unsupported', 'The process runtime needs POSIX process groups. Use WSL or Docker.');
      }
      return { name: 'process', version: process.versions.node };
    },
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
        store.assertReady(sandboxId);
        return dial(port, signal);
      },
    },
  };

  return {
    name: 'process-runtime',
    runtime,
    ownMembers: ['unsupported'],
    unsupported,
    // No later agent could find these processes again.
    async stop() {
      await store.clear();
      groups.close();
    },
  };
}
