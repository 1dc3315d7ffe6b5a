import { EventEmitter } from 'node:events';
import { sleep, type Cancel, type Clock } from '@podwright/contracts';
import { unlessGone, type CriClient } from './client';
import type * as cri from './generated/cri';
import { LABEL } from './labels';
import { toMs } from './observed';
import { createOomKills, type OomKills } from './oom-kills';

/** The statuses that have been seen. Each is asked for once in a state, since nothing that is read from it changes. */
export interface Inventory {
  /** The status of what a list has shown, or nothing if it has gone since. */
  containerStatus(listed: cri.Container, signal: AbortSignal): Promise<cri.ContainerStatus | undefined>;
  sandboxStatus(listed: cri.PodSandbox, signal: AbortSignal): Promise<cri.PodSandboxStatus | undefined>;
  /** A container's status now. Rejects with `not-found` if it is gone. */
  inspect(id: string, signal: AbortSignal): Promise<cri.ContainerStatus>;
  /** The status that was last seen, with no call. */
  cached(id: string): cri.ContainerStatus | undefined;
  isSandbox(id: string): boolean;
  /** The containers that were last listed in a sandbox. */
  containersIn(sandboxId: string): string[];
  /** Says that the agent is stopping this container, so that a SIGKILL needs no explaining. */
  expectKill(id: string): void;
  /** Calls back if the container is seen to have exited. It makes no call itself. */
  onExit(id: string, listener: () => void): Cancel;
  ids(): string[];
  forget(id: string): void;
}

interface ContainerEntry {
  status: cri.ContainerStatus;
  sandboxId?: string;
  killExpected?: boolean;
}

const KILLED = 137;
/** The kernel's notice of an OOM kill takes another way to the runtime than the exit does, and may arrive second. */
const OOM_LAG_MS = 100;

function mayBeMarkedOom({ state, exitCode, reason, resources }: cri.ContainerStatus): boolean {
  const isUnlimited = resources?.linux?.memoryLimitInBytes === 0;
  return state === 'CONTAINER_EXITED' && exitCode === KILLED && reason !== 'OOMKilled' && !isUnlimited;
}

const uidOf = ({ labels }: { labels?: Record<string, string> }): string => labels?.[LABEL.podUid] ?? '';

export function createInventory(client: CriClient, clock: Clock, oomKills: OomKills = createOomKills()): Inventory {
  const containers = new Map<string, ContainerEntry>();
  const sandboxes = new Map<string, cri.PodSandboxStatus>();
  const exits = new EventEmitter().setMaxListeners(0);

  async function fetchStatus(containerId: string, signal: AbortSignal): Promise<cri.ContainerStatus> {
    return (await client.call('ContainerStatus', { containerId }, signal)).status!;
  }

  async function inspect(id: string, signal: AbortSignal): Promise<cri.ContainerStatus> {
    let status = await fetchStatus(id, signal);
    if (mayBeMarkedOom(status) && !containers.get(id)?.killExpected) {
      const lag = Math.min(OOM_LAG_MS, toMs(status.finishedAt) + OOM_LAG_MS - clock.now());
      if (lag > 0) status = await sleep(clock, lag, signal).then(() => fetchStatus(id, signal));
    }
    // The first exit that was shown stands, whatever an overlapping call brings back.
    const known = containers.get(id);
    if (known?.status.state === 'CONTAINER_EXITED') return known.status;
    const wasKilled = status.reason === 'OOMKilled' || (status.exitCode === KILLED && !known?.killExpected);
    if (wasKilled && oomKills.take(uidOf(status))) status = { ...status, reason: 'OOMKilled' };
    containers.set(id, { ...known, status });
    if (status.state === 'CONTAINER_EXITED') exits.emit(id);
    return status;
  }

  async function containerStatus(listed: cri.Container, signal: AbortSignal): Promise<cri.ContainerStatus | undefined> {
    const known = containers.get(listed.id)?.status;
    const status = known?.state === listed.state ? known : await inspect(listed.id, signal).catch(unlessGone);
    const entry = containers.get(listed.id);
    if (entry) entry.sandboxId = listed.podSandboxId;
    return status;
  }

  async function sandboxStatus(listed: cri.PodSandbox, signal: AbortSignal): Promise<cri.PodSandboxStatus | undefined> {
    const known = sandboxes.get(listed.id);
    if (known && (known.state === 'SANDBOX_READY' || listed.state !== 'SANDBOX_READY')) return known;
    const reply = await client.call('PodSandboxStatus', { podSandboxId: listed.id }, signal).catch(unlessGone);
    const status = reply?.status;
    if (!status || !isComplete(status)) return status;
    sandboxes.set(listed.id, status);
    oomKills.watch(uidOf(status));
    return status;
  }

  return {
    containerStatus,
    sandboxStatus,
    ids: () => [...containers.keys(), ...sandboxes.keys()],
    inspect,
    forget(id) {
      containers.delete(id);
      const sandbox = sandboxes.get(id);
      sandboxes.delete(id);
      if (sandbox && ![...sandboxes.values()].map(uidOf).includes(uidOf(sandbox))) oomKills.forget(uidOf(sandbox));
    },
    cached: (id) => containers.get(id)?.status,
    isSandbox: (id) => sandboxes.has(id),
    containersIn: (sandboxId) => [...containers].filter(([, each]) => each.sandboxId === sandboxId).map(([id]) => id),
    expectKill(id) {
      const entry = containers.get(id);
      if (entry) entry.killExpected = true;
    },
    onExit(id, listener) {
      exits.once(id, listener);
      return () => exits.off(id, listener);
    },
  };
}

/** The agent replaces a sandbox that has no address, so that answer is never cached. */
function isComplete({ state, network, linux }: cri.PodSandboxStatus): boolean {
  return state !== 'SANDBOX_READY' || Boolean(network?.ip) || linux?.namespaces?.options?.network === 'NODE';
}
