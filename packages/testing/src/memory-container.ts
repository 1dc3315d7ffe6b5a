import {
  onAbort,
  PodwrightError,
  type Cancel,
  type Clock,
  type ContainerConfig,
  type ExecResult,
  type Instance,
  type LogEntry,
  type LogOptions,
  type ResourceLimits,
} from '@podwright/contracts';
import type { NewContainer } from '@podwright/runtime-kit';

/** How an instance of the in-memory runtime behaves. */
export interface Program {
  /** Lines that it prints as it starts. */
  output?: string[];
  /** It exits by itself. */
  exits?: { afterMs: number; code: number };
  /** How it answers SIGTERM. The default is to exit 0 at once. */
  onTerm?: { afterMs: number; code: number } | 'ignore';
  /** Why its command cannot be run. */
  startError?: string;
  /** Answers exec probes and hooks. By default every command succeeds. */
  exec?: (command: string[], signal: AbortSignal) => ExecResult | Promise<ExecResult>;
}

export interface MemoryContainer {
  readonly instance: Instance;
  readonly config: ContainerConfig;
  /** Those of its config, until `updateResources` changes them. */
  resources?: ResourceLimits;
  /** Does nothing unless it is running. */
  exit(code: number, reason?: string): void;
  print(text: string, stream?: LogEntry['stream']): void;
  start(): void;
  stop(graceMs: number, signal: AbortSignal): Promise<void>;
  exec(command: string[], signal: AbortSignal): Promise<ExecResult>;
  logs(options: LogOptions): AsyncIterable<LogEntry>;
}

export function createMemoryContainer(
  { instance, config, onExit }: NewContainer,
  clock: Clock,
  program: Program = {},
): MemoryContainer {
  const { id } = instance;
  const entries: LogEntry[] = [];
  const timers: Cancel[] = [];
  const waiters = new Set<() => void>();
  const isRunning = (): boolean => instance.state === 'running';

  /** Resolves at the next line of output or at the exit. */
  const change = (signal: AbortSignal): Promise<void> =>
    new Promise((resolve, reject) => {
      const wake = (): void => {
        waiters.delete(wake);
        unlisten();
        resolve();
      };
      waiters.add(wake);
      const unlisten = onAbort(signal, () => {
        waiters.delete(wake);
        reject(signal.reason as Error);
      });
    });

  function exit(code: number, reason?: string, message?: string): void {
    if (!isRunning()) return;
    instance.state = 'exited';
    instance.exit = { code, finishedAt: clock.now(), reason, message };
    for (const call of [...timers.splice(0), ...waiters]) call();
    onExit();
  }

  function exitLater({ afterMs, code }: { afterMs: number; code: number }): void {
    timers.push(clock.after(afterMs, () => exit(code)));
  }

  function print(text: string, stream: LogEntry['stream'] = 'stdout'): void {
    entries.push({ timestamp: new Date(clock.now()).toISOString(), stream, data: Buffer.from(text) });
    for (const wake of [...waiters]) wake();
  }

  async function exited(signal: AbortSignal): Promise<void> {
    while (isRunning()) await change(signal);
  }

  return {
    instance,
    config,
    resources: config.resources,
    exit,
    print,
    start() {
      if (instance.state !== 'created') throw new PodwrightError('conflict', `${id} has already been started`);
      instance.state = 'running';
      if (program.startError) {
        exit(128, 'StartError', program.startError);
        throw new PodwrightError('operation-failed', program.startError);
      }
      instance.startedAt = clock.now();
      for (const line of program.output ?? []) print(`${line}\n`);
      if (program.exits) exitLater(program.exits);
    },
    async stop(graceMs, signal) {
      const { onTerm } = program;
      if (graceMs <= 0) exit(137);
      else if (onTerm === undefined) exit(0);
      if (!isRunning()) return;
      if (typeof onTerm === 'object') exitLater(onTerm);
      // As on containerd, the SIGKILL is the caller's: it does not come if the call is given up.
      await exited(signal).finally(clock.after(graceMs, () => exit(137)));
    },
    async exec(command, signal) {
      if (!isRunning()) throw new PodwrightError('operation-failed', `${id} is not running`);
      if (!program.exec) return { exitCode: 0, output: '' };
      const done = new AbortController();
      const unlisten = onAbort(signal, () => done.abort(signal.reason));
      try {
        const cutOff = exited(done.signal).then(() => ({ exitCode: 137, output: '' }));
        return await Promise.race([cutOff, (async () => program.exec!(command, done.signal))()]);
      } finally {
        unlisten();
        done.abort();
      }
    },
    async *logs({ follow, tail = Infinity, since = -Infinity, signal }) {
      for (let next = Math.max(0, entries.length - tail); ; await change(signal)) {
        while (next < entries.length) {
          const entry = entries[next++]!;
          if (Date.parse(entry.timestamp) >= since) yield entry;
        }
        if (!follow || !isRunning()) return;
      }
    },
  };
}
