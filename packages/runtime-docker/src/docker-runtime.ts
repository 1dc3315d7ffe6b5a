import { release } from 'node:os';
import {
  messageOf,
  systemClock,
  withDeadline,
  type Capabilities,
  type Plugin,
  type Runtime,
} from '@podwright/contracts';
import { removeAbandoned } from './containers/abandoned';
import { followEvents } from './containers/events';
import { createInstance } from './containers/instances';
import { createInventory } from './containers/inventory';
import { ownerOf } from './containers/labels';
import { createLifecycle } from './containers/lifecycle';
import { createPauseImage, DEFAULT_PAUSE_IMAGE } from './containers/pause';
import { removeFolder } from './containers/remove-folder';
import { createSandbox, removeSandbox, stopSandbox } from './containers/sandboxes';
import { createDaemon } from './engine/daemon';
import { createEngine } from './engine/engine';
import { createLocality, isInVirtualMachine } from './engine/locality';
import { userCredentials } from './images/credentials';
import { createImages } from './images/images';
import type { DockerOptions } from './options';
import { createStats } from './stats';
import { dialPod } from './streams/dial';
import { execAndWait } from './streams/exec';
import { readLogs } from './streams/logs';
import { attachTerminal, execInTerminal } from './streams/terminal';

const CAPABILITIES: Capabilities = {
  mounts: true,
  podNetwork: true,
  securityContext: true,
  resourceLimits: true,
  killsTimedOutExec: true,
  outlivesAgent: true,
  resize: true,
  imageRemoval: true,
  sharedImages: true,
  stats: true,
  devices: true,
  cdiDevices: true,
  containerAnnotations: true,
  runtimeHandlers: true,
  recursiveReadOnly: true,
};

export interface DockerPlugin extends Plugin {
  runtime: Runtime;
  /** Whether the daemon is in a virtual machine, which may see only some of this machine's folders. */
  isInVirtualMachine(signal: AbortSignal): Promise<boolean>;
}

/** Runs pods on the Docker Engine. Nothing is dialled, and `dockerode` is not loaded, before the first call. */
export function dockerRuntime(options: DockerOptions = {}): DockerPlugin {
  const { scope, logRotation, env = process.env, clock = systemClock } = options;
  const engine = createEngine(options, clock);
  const daemon = createDaemon(engine);
  const inventory = createInventory(engine, ownerOf(scope));
  const lifecycle = createLifecycle(engine, inventory);
  const pauseImage = options.pauseImage || DEFAULT_PAUSE_IMAGE;
  // A node's pods are its tenants', and must not pull with its operator's login.
  const images = createImages(
    engine,
    pauseImage,
    scope && ((registry, signal) => userCredentials(registry, env, signal)),
  );
  const pause = createPauseImage(images, pauseImage);
  const deps = { engine, daemon, inventory, lifecycle, pause, logRotation, locality: createLocality(daemon, options) };

  const runtime: Runtime = {
    capabilities: CAPABILITIES,
    info: (signal) => daemon.checkHealth(signal),
    cgroupDriver: (signal) => daemon.cgroupDriver(signal),
    list: ({ uid, signal }) => inventory.pods(uid, signal),
    watch: (onChange, signal) => void followEvents(deps, onChange, signal),
    createSandbox: (config, signal) => createSandbox(deps, config, signal),
    stopSandbox: (id, signal) => stopSandbox(deps, id, signal),
    removeSandbox: (id, signal) => removeSandbox(deps, id, signal),
    createContainer: (sandboxId, config, signal) => createInstance(deps, sandboxId, config, signal),
    startContainer: (id, signal) => lifecycle.start(id, signal),
    updateResources: (id, resources, signal) => lifecycle.update(id, resources, signal),
    stopContainer: (id, how) => lifecycle.stop(id, how),
    removeContainer: (id, signal) => lifecycle.remove(id, signal),
    exec: (id, command, how) => execAndWait(deps, id, command, how),
    images,
    stats: createStats(deps),
    logs: (id, how) => readLogs(deps, id, how),
    streams: {
      kind: 'direct',
      exec: (id, command, terminal, signal) => execInTerminal(deps, id, command, terminal, signal),
      attach: (id, terminal, signal) => attachTerminal(deps, id, terminal, signal),
      dial: (sandboxId, port, signal) => dialPod(deps, sandboxId, port, signal),
    },
    removeFolder: (path, signal) => removeFolder(deps, path, signal),
  };

  return {
    name: 'docker-runtime',
    runtime,
    ownMembers: ['isInVirtualMachine'],
    isInVirtualMachine: async (signal) => isInVirtualMachine(await daemon.info(signal), release()),
    async start({ log, signal }) {
      if (!scope) return;
      // Awaited, because what a killed run left may hold the host ports that this one needs.
      await withDeadline({ clock, signal, ms: 120_000, what: 'it' }, (within) =>
        removeAbandoned(engine, scope, within),
      ).then(
        (count) => count > 0 && log.info(`Removed ${count} containers that a killed run had left behind.`),
        (error: unknown) => log.warn(`Cleaning up after earlier runs failed: ${messageOf(error)}`),
      );
    },
    stop: () => engine.close(),
  };
}
