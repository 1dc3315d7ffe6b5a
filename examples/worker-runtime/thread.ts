import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { PodwrightError, type ContainerConfig, type Exit, type Instance } from '@podwright/contracts';

const KILLED = 137;

/** One run of a container, as a worker thread. Its command names a module in `programs`, and SIGTERM is a message. */
export interface Thread {
  uid: string;
  instance: Instance;
  start(programs: string, onExit: () => void): void;
  stop(graceMs: number, signal: AbortSignal): Promise<void>;
}

export function createThread(id: string, sandboxId: string, config: ContainerConfig): Thread {
  const { name, attempt, hash, image, gracePeriodSeconds, env } = config;
  const identity = { id, sandboxId, name, attempt, hash, image, gracePeriodSeconds };
  const instance: Instance = { ...identity, state: 'created', createdAt: Date.now() };
  let worker: Worker | undefined;
  let ending: Partial<Exit> = {};

  function finish(exit: Omit<Exit, 'finishedAt'>): void {
    Object.assign(instance, { state: 'exited', exit: { ...exit, ...ending, finishedAt: Date.now() } });
  }

  function kill(): void {
    ending = { code: KILLED };
    void worker?.terminate();
  }

  return {
    uid: config.sandbox.pod.uid,
    instance,
    start(programs, onExit) {
      const [program = '', ...argv] = [...config.command, ...config.args];
      // A pod chooses among the node's programs, and can name no other file.
      const file = join(programs, `${basename(program)}.mjs`);
      if (!existsSync(file)) {
        const message = `There is no program named "${program}" in ${programs}`;
        finish({ code: 128, reason: 'StartError', message });
        throw new PodwrightError('operation-failed', message);
      }
      Object.assign(instance, { state: 'running', startedAt: Date.now() });
      worker = new Worker(file, { argv, env, execArgv: [] })
        .on('error', (error) => (ending = { message: String(error) }))
        .on('exit', (code) => {
          finish({ code });
          onExit();
        });
    },
    async stop(graceMs, signal) {
      if (!worker || instance.exit) return;
      if (graceMs > 0) worker.postMessage('SIGTERM');
      const timer = setTimeout(kill, graceMs);
      try {
        await once(worker, 'exit', { signal });
      } catch {
        // A thread that throws as it stops has stopped too.
        signal.throwIfAborted();
        if (!instance.exit) await once(worker, 'exit', { signal });
      } finally {
        clearTimeout(timer);
      }
    },
  };
}
