import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pod, testHost } from '@podwright/testing';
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

/** A host with helpers for these plugins' tests. The test says which pods are gone. */
export function startHost(options = {}) {
  const host = testHost(options);
  onTestFinished(host.stop);
  const { clock, signal, runtime, setup } = host;
  const [warnings, gone] = [[], new Set()];
  host.log.warn = (message) => warnings.push(message);
  host.pods.isGone = (uid) => gone.has(uid);

  /** Puts a pod on the runtime, named as its UID, with one instance for each attempt. */
  async function place(uid, { running = true, attempts = [0], hash = undefined } = {}) {
    const made = pod({}, { name: uid, uid });
    await setup.prepare(made, signal);
    const sandbox = await setup.sandboxConfig(made, 0);
    const sandboxId = await runtime.createSandbox(sandbox, signal);
    await runtime.images.pull('app:1', { signal });
    for (const attempt of attempts) {
      const request = { pod: made, container: made.spec.containers[0], sandbox, podIps: [], attempt, signal };
      const config = await setup.containerConfig(request);
      const id = await runtime.createContainer(sandboxId, { ...config, hash: hash ?? config.hash }, signal);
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

  return { host, clock, runtime, setup, warnings, gone, place, round, stop: host.stop };
}
