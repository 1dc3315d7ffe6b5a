import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { hasCode, messageOf, PodwrightError, type Runtime } from '@podwright/contracts';
import { unlessGone } from './client';
import type { Deps } from './deps';
import { checkSandbox, fitContainer } from './features';
import { linkLog, removeLogs } from './logs/files';
import { removeWithRetries } from './removal';
import { toContainerConfig, toSandboxConfig } from './requests';
import { toResources } from './resources';

type Lifecycle = Pick<
  Runtime,
  `${'create' | 'stop' | 'remove'}Sandbox` | `${'create' | 'start' | 'stop' | 'remove'}Container` | 'updateResources'
>;

async function makeLogFolder(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: 0o755 }).catch((cause: unknown) => {
    throw new PodwrightError('operation-failed', `Cannot make the log folder ${path}: ${messageOf(cause)}`, { cause });
  });
}

/** Making, resizing, stopping and removing. `linkDirectory` gets the links to log files that log shippers look for. */
export function createLifecycle(deps: Deps, linkDirectory?: string): Lifecycle {
  const { client, inventory, clock, scope } = deps;

  async function dropContainer(id: string): Promise<void> {
    const status = inventory.cached(id);
    inventory.forget(id);
    if (status) await removeLogs(status, linkDirectory);
  }

  return {
    async createSandbox(config, signal) {
      await checkSandbox(client, config, signal);
      if (config.logDirectory) await makeLogFolder(config.logDirectory);
      const request = { config: toSandboxConfig(config, scope), runtimeHandler: config.runtimeHandler };
      return (await client.call('RunPodSandbox', request, signal)).podSandboxId;
    },
    async stopSandbox(podSandboxId, signal) {
      await client.call('StopPodSandbox', { podSandboxId }, signal).catch(unlessGone);
    },
    async removeSandbox(podSandboxId, signal) {
      await removeWithRetries(deps, () => client.call('RemovePodSandbox', { podSandboxId }, signal), signal);
      inventory.forget(podSandboxId);
      await Promise.all(inventory.containersIn(podSandboxId).map(dropContainer));
    },

    async createContainer(podSandboxId, wanted, signal) {
      const config = await fitContainer(client, wanted, signal);
      const { sandbox } = config;
      if (sandbox.logDirectory) await makeLogFolder(join(sandbox.logDirectory, config.name));
      const request = {
        podSandboxId,
        config: toContainerConfig(config, scope),
        sandboxConfig: toSandboxConfig(sandbox, scope),
      };
      return (await client.call('CreateContainer', request, signal)).containerId;
    },
    async startContainer(containerId, signal) {
      await client.call('StartContainer', { containerId }, signal).catch(async (error: unknown) => {
        // A missing image layer or mount is "not found" too, and must not read as a missing container.
        const exists = hasCode(error, 'not-found') && (await inventory.inspect(containerId, signal));
        throw exists ? new PodwrightError('operation-failed', messageOf(error), { cause: error }) : error;
      });
      // The list that follows a start would ask for this status anyway. It has started, whatever becomes of the call.
      const status = await inventory.inspect(containerId, signal).catch(() => undefined);
      if (status && linkDirectory) await linkLog(status, linkDirectory);
    },
    async updateResources(containerId, limits, signal) {
      await client.call('UpdateContainerResources', { containerId, linux: toResources(limits) }, signal);
    },
    async stopContainer(containerId, { graceMs, signal }) {
      inventory.expectKill(containerId);
      const stop = (timeout: number): Promise<unknown> =>
        client.call('StopContainer', { containerId, timeout }, signal).catch(unlessGone);
      // CRI counts whole seconds. A second call, whose failure the first one covers, kills on time.
      const timeout = Math.ceil(Math.max(0, graceMs) / 1000);
      const cancel = graceMs % 1000 > 0 ? clock.after(graceMs, () => void stop(0).catch(() => {})) : undefined;
      await stop(timeout).finally(cancel);
    },
    async removeContainer(containerId, signal) {
      // Once it is gone, nothing says where its log is.
      if (!inventory.cached(containerId)) await inventory.inspect(containerId, signal).catch(unlessGone);
      await removeWithRetries(deps, () => client.call('RemoveContainer', { containerId }, signal), signal);
      await dropContainer(containerId);
    },
  };
}
