import {
  messageOf,
  systemClock,
  withDeadline,
  type Clock,
  type Plugin,
  type RunScope,
  type Runtime,
} from '@podwright/contracts';
import { createCriClient } from './client';
import { askCgroupDriver, describe } from './describe';
import { DEFAULT_ENDPOINT, socketOf } from './endpoint';
import { watch } from './events/watch';
import { exec } from './exec';
import { createImages } from './images';
import { createInventory } from './inventory';
import { createLifecycle } from './lifecycle';
import { listPods } from './list';
import { readLogs } from './logs/read';
import { claimForRun } from './run-scope';
import { createStats } from './stats';
import { createStreams } from './streams';

export interface CriRuntimeOptions {
  /** A `unix://` URL or a path. By default, containerd's usual socket. */
  endpoint?: string;
  scope?: RunScope;
  /** Where log shippers find a link to each container's log. `/var/log/containers` by default, and none for a run. */
  logLinkDirectory?: string;
  clock?: Clock;
}

const CLAIM_TIMEOUT_MS = 120_000;

/** Runs pods on containerd, or on any other runtime that serves CRI v1. It connects on first use. */
export function criRuntime(options: CriRuntimeOptions = {}): Plugin & { runtime: Runtime } {
  const { endpoint = DEFAULT_ENDPOINT, scope, clock = systemClock } = options;
  const { logLinkDirectory = scope ? undefined : '/var/log/containers' } = options;
  const socket = socketOf(endpoint);
  const client = createCriClient(socket);
  const inventory = createInventory(client, clock);
  const deps = { client, inventory, clock, scope };

  const runtime: Runtime = {
    capabilities: {
      mounts: true,
      podNetwork: true,
      securityContext: true,
      resourceLimits: true,
      killsTimedOutExec: true,
      outlivesAgent: true,
      resize: true,
      imageRemoval: true,
      stats: true,
      devices: true,
      cdiDevices: true,
      containerAnnotations: true,
      hugePages: true,
      runtimeHandlers: true,
      userNamespaces: true,
      strictGroups: true,
      recursiveReadOnly: true,
    },
    info: (signal) => describe(client, signal),
    cgroupDriver: (signal) => askCgroupDriver(client, signal),
    list: (listOptions) => listPods(deps, listOptions),
    watch: (onChange, signal) => void watch(deps, onChange, signal),
    ...createLifecycle(deps, logLinkDirectory),
    exec: (containerId, cmd, execOptions) => exec(deps, { containerId, cmd, ...execOptions }),
    images: createImages(deps),
    stats: createStats(deps),
    streams: createStreams(client),
    logs: (id, logOptions) => readLogs(deps, id, logOptions),
    async reopenLog(containerId, signal) {
      await client.call('ReopenContainerLog', { containerId }, signal);
    },
    async setPodCidr(podCidr, signal) {
      await client.call('UpdateRuntimeConfig', { runtimeConfig: { networkConfig: { podCidr } } }, signal);
    },
  };

  return {
    name: 'cri-runtime',
    runtime,
    async start({ log, signal }) {
      if (!scope) return;
      const onLeftover = (pod: string, error: unknown): void =>
        log.warn('Could not remove a pod that an earlier run left behind', { pod, error: messageOf(error) });
      const deadline = { clock, ms: CLAIM_TIMEOUT_MS, signal, what: `Checking the runtime at ${socket}` };
      await withDeadline(deadline, (inner) => claimForRun({ client, socket, scope, signal: inner, onLeftover }));
    },
    stop: () => client.close(),
  };
}
