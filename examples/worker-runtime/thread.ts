import { EventEmitter, once } from 'node:events';
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { PodwrightError, type Exit } from '@podwright/contracts';
import { createLogBuffer, type LogBuffer, type NewContainer, type StoredContainer } from '@podwright/runtime-kit';

const KILLED = 137;

/** One run of a container, as a worker thread. Its command names a module in `programs`, and SIGTERM is a message. */
export interface Thread extends StoredContainer {
  output: LogBuffer;
}

export function createThread({ instance, config, onExit }: NewContainer, programs: string): Thread {
  const output = createLogBuffer();
  const events = new EventEmitter();
  let worker: Worker | undefined;
  let cause: Partial<Exit> = {};

  function finish(exit: Omit<Exit, 'finishedAt'>): void {
    Object.assign(instance, { state: 'exited', exit: { ...exit, ...cause, finishedAt: Date.now() } });
    output.end();
    events.emit('exit');
    onExit();
  }

  function kill(): void {
    cause = { code: KILLED };
    void worker?.terminate();
  }

  async function supervise(thread: Worker): Promise<void> {
    thread.on('error', (error) => (cause = { message: String(error) }));
    const exited = new Promise<number>((resolve) => thread.once('exit', resolve));
    const copies = (['stdout', 'stderr'] as const).map(async (stream) => {
      for await (const data of thread[stream]) output.append(stream, data as Buffer);
    });
    await Promise.all(copies);
    finish({ code: await exited });
  }

  return {
    output,
    start() {
      const [program = '', ...argv] = [...config.command, ...config.args];
      // A pod chooses among the node's programs, and can name no other file.
      const file = join(programs, `${basename(program)}.mjs`);
      if (!existsSync(file)) {
        const message = `There is no program named "${program}" in ${programs}`;
        finish({ code: 128, reason: 'StartError', message });
        throw new PodwrightError('operation-failed', message);
      }
      worker = new Worker(file, { argv, env: config.env, execArgv: [], stdout: true, stderr: true });
      Object.assign(instance, { state: 'running', startedAt: Date.now() });
      void supervise(worker);
    },
    async stop(graceMs, signal) {
      if (!worker || instance.exit) return;
      if (graceMs > 0) worker.postMessage('SIGTERM');
      const timer = setTimeout(kill, graceMs);
      await once(events, 'exit', { signal }).finally(() => clearTimeout(timer));
    },
    dispose: () => output.dispose(),
  };
}
