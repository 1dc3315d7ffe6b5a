import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { silentLog } from '@podwright/contracts';
import { createManualClock, memoryRuntime, memorySetup, pod } from '@podwright/testing';
import { onTestFinished, vi } from 'vitest';

export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'podwright-node-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function put(file, content = '') {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
  return file;
}

/** As much of an agent as these plugins see. The test says which pods it has, and which are gone. */
export function fakeHost() {
  const clock = createManualClock();
  const stopped = new AbortController();
  onTestFinished(() => stopped.abort());
  const { signal } = stopped;
  const { runtime } = memoryRuntime({ clock });
  const setup = memorySetup().podSetup;
  const [warnings, views, gone] = [[], [], new Set()];
  const host = {
    node: { name: 'node-1', ips: [] },
    log: { ...silentLog, warn: (message) => warnings.push(message) },
    pods: { list: () => views, isGone: (uid) => gone.has(uid) },
    clock,
    signal,
    runtime,
    setup,
  };

  /** Puts a pod on the runtime, named as its UID, with one instance for each attempt. */
  async function place(uid, { running = true, attempts = [0] } = {}) {
    const made = pod({}, { name: uid, uid });
    await setup.prepare(made, signal);
    const sandbox = await setup.sandboxConfig(made, 0);
    const sandboxId = await runtime.createSandbox(sandbox, signal);
    await runtime.images.pull('app:1', { signal });
    for (const attempt of attempts) {
      const request = { pod: made, container: made.spec.containers[0], sandbox, podIps: [], attempt, signal };
      const id = await runtime.createContainer(sandboxId, await setup.containerConfig(request), signal);
      await runtime.startContainer(id, signal);
      if (!running || attempt !== attempts.at(-1)) await runtime.stopContainer(id, { graceMs: 0, signal });
    }
    if (!running) await runtime.stopSandbox(sandboxId, signal);
  }

  /** Lets the next round begin, and waits for it to end, which is when it sets the timer of the one after. */
  async function round(ms) {
    const after = vi.spyOn(clock, 'after');
    await clock.advance(ms);
    await vi.waitUntil(() => after.mock.calls.some(([wait]) => wait === ms), { timeout: 20_000, interval: 2 });
    after.mockRestore();
  }

  return { host, clock, runtime, setup, warnings, views, gone, place, round, stop: () => stopped.abort() };
}
