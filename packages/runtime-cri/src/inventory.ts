import { EventEmitter } from 'node:events';
import { sleep, type Cancel, type Clock, type ObservedPod, type PodRef, type RunScope } from '@podwright/contracts';
import type * as cri from './generated/messages';
import { LABEL, ownerOf, type Labels } from './labels';
import { toInstance, toMs, toSandbox } from './observed';
import type { CriClient } from './wire/client';
import { unlessGone } from './wire/errors';

/**
 * What the runtime holds. Its two lists are always asked for, and say what exists and in which state. A status is asked
 * for once in each state, since nothing that is read from it changes in between.
 */
export interface Inventory {
  list(options: { uid?: string; signal: AbortSignal }): Promise<ObservedPod[]>;
  /** A container's status now. Rejects with `not-found` if it is gone. */
  inspect(id: string, signal: AbortSignal): Promise<cri.ContainerStatus>;
  /** The status that was last seen, with no call. */
  recall(id: string): cri.ContainerStatus | undefined;
  isSandbox(id: string): boolean;
  /** The containers that were last listed in a sandbox. */
  containersIn(sandboxId: string): string[];
  /** Says that the agent is stopping this container, so that a SIGKILL needs no explaining. */
  expectKill(id: string): void;
  /** Calls back if the container is seen to have exited. It does not look by itself. */
  onExit(id: string, listener: () => void): Cancel;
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

function mayTurnOutOom({ state, exitCode, reason, resources }: cri.ContainerStatus): boolean {
  const isUnlimited = resources?.linux?.memoryLimitInBytes === 0;
  return state === 'CONTAINER_EXITED' && exitCode === KILLED && reason !== 'OOMKilled' && !isUnlimited;
}

export function createInventory({
  client,
  clock,
  scope,
}: {
  client: CriClient;
  clock: Clock;
  scope?: RunScope;
}): Inventory {
  const containers = new Map<string, ContainerEntry>();
  const sandboxes = new Map<string, cri.PodSandboxStatus>();
  const exits = new EventEmitter().setMaxListeners(0);

  async function fetchStatus(containerId: string, signal: AbortSignal): Promise<cri.ContainerStatus> {
    return (await client.call('ContainerStatus', { containerId }, signal)).status!;
  }

  async function inspect(id: string, signal: AbortSignal): Promise<cri.ContainerStatus> {
    let status = await fetchStatus(id, signal);
    if (mayTurnOutOom(status) && !containers.get(id)?.killExpected) {
      const lag = Math.min(OOM_LAG_MS, toMs(status.finishedAt) + OOM_LAG_MS - clock.now());
      if (lag > 0) status = await sleep(clock, lag, signal).then(() => fetchStatus(id, signal));
    }
    // The first exit that was shown stands, whatever an overlapping call brings back.
    const known = containers.get(id);
    if (known?.status.state === 'CONTAINER_EXITED') return known.status;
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
    // A restarted runtime may be slow to recall an address, so a status without one is asked for again.
    const { status } = reply ?? {};
    if (status && isComplete(status)) sandboxes.set(listed.id, status);
    return status;
  }

  function forget(id: string): void {
    containers.delete(id);
    sandboxes.delete(id);
  }

  async function list({ uid, signal }: { uid?: string; signal: AbortSignal }): Promise<ObservedPod[]> {
    const labelSelector = {
      ...(scope && { [LABEL.run]: scope.id }),
      ...(uid !== undefined && { [LABEL.podUid]: uid }),
    };
    const stale = new Set(uid === undefined ? [...containers.keys(), ...sandboxes.keys()] : []);
    const [{ items }, listed] = await Promise.all([
      client.call('ListPodSandbox', { filter: { labelSelector } }, signal),
      client.call('ListContainers', { filter: { labelSelector } }, signal),
    ]);
    for (const { id } of [...items, ...listed.containers]) stale.delete(id);
    stale.forEach(forget);

    const pods = new Map<string, ObservedPod>();
    const entryOf = (pod: PodRef): ObservedPod =>
      pods.get(pod.uid) ?? pods.set(pod.uid, { pod, sandboxes: [], instances: [] }).get(pod.uid)!;
    const owned = <T extends { labels: Labels }>(
      all: T[],
      add: (each: T, pod: PodRef) => Promise<void>,
    ): Promise<void>[] =>
      all.flatMap((each) => {
        const pod = ownerOf(each.labels, scope);
        return pod ? [add(each, pod)] : [];
      });
    await Promise.all([
      ...owned(items, async (sandbox, pod) => {
        const status = await sandboxStatus(sandbox, signal);
        if (status) entryOf(pod).sandboxes.push(toSandbox(sandbox, status));
      }),
      ...owned(listed.containers, async (container, pod) => {
        const status = await containerStatus(container, signal);
        if (status) entryOf(pod).instances.push(toInstance(container.podSandboxId, status));
      }),
    ]);
    return [...pods.values()];
  }

  return {
    list,
    inspect,
    forget,
    recall: (id) => containers.get(id)?.status,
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

function isComplete({ state, network, linux }: cri.PodSandboxStatus): boolean {
  return state !== 'SANDBOX_READY' || Boolean(network?.ip) || linux?.namespaces?.options?.network === 'NODE';
}
