import { PodwrightError, sleep, type ObservedPod } from '@podwright/contracts';
import type { ContainerInspectInfo } from 'dockerode';
import type { Engine } from '../engine/engine';
import { ignoring } from '../engine/errors';
import { ownerOfContainer, OWNER, POD_UID, SANDBOX } from './labels';
import { observe, oomMarkDueInMs, type Inspected } from './observe';

const INSPECTIONS_AT_ONCE = 6;

/**
 * One owner's containers. Every ID passes through here before it is acted on, so nobody else's container ever is.
 * A listing costs one request, and one more for each container that has changed since it was last inspected.
 */
export interface Inventory {
  readonly owner: string;
  /** As last seen. Rejects with `not-found` for a container that is gone, or is someone else's. */
  get(id: string, signal: AbortSignal): Promise<Inspected>;
  /** As it is now. */
  inspect(id: string, signal: AbortSignal): Promise<Inspected>;
  instancesIn(sandboxId: string, signal: AbortSignal): Promise<Inspected[]>;
  pods(uid: string | undefined, signal: AbortSignal): Promise<ObservedPod[]>;
  /** The container has changed, or with no ID any may have. Docker's listing can lag behind a call or an event. */
  invalidate(id?: string): void;
  /** Says that the agent is killing this container, so that its SIGKILL needs no explaining. */
  expectKill(id: string): void;
}

export function createInventory(engine: Engine, owner: string): Inventory {
  const slots = new Map<string, { inspected?: Inspected }>();
  const killed = new Set<string>();

  async function fetchDetails(id: string, signal: AbortSignal): Promise<ContainerInspectInfo> {
    const ask = (): Promise<ContainerInspectInfo> =>
      engine.call(signal, (docker, abortSignal) => docker.getContainer(id).inspect({ abortSignal }));
    const details = await ask();
    const waitMs = killed.has(id) ? 0 : oomMarkDueInMs(details, engine.clock.now());
    return waitMs > 0 ? sleep(engine.clock, waitMs, signal).then(ask) : details;
  }

  async function inspect(id: string, signal: AbortSignal): Promise<Inspected> {
    const notFound = (): Error => new PodwrightError('not-found', `No such container: ${JSON.stringify(id)}`);
    // Docker would also take a name or a prefix, and the ID goes into a URL.
    if (!/^[\da-f]{64}$/.test(id)) throw notFound();
    // If the container changes meanwhile, the slot is dropped and this answer is not kept.
    const slot: { inspected?: Inspected } = {};
    slots.set(id, slot);
    try {
      const details = await fetchDetails(id, signal);
      if (ownerOfContainer(details.Name, details.Config.Labels) !== owner) throw notFound();
      return (slot.inspected = observe(details));
    } catch (error) {
      slots.delete(id);
      throw error;
    }
  }

  async function find(labels: Record<string, string>, signal: AbortSignal): Promise<Inspected[]> {
    const label = Object.entries({ ...labels, [OWNER]: owner }).map((pair) => pair.join('='));
    const listed = await engine.call(signal, (docker, abortSignal) =>
      docker.listContainers({ all: true, filters: { label }, abortSignal }),
    );
    const queue = listed
      .filter(({ Names, Labels }) => Names?.some((name) => ownerOfContainer(name, Labels) === owner))
      .values();
    const found: Inspected[] = [];
    const work = async (): Promise<void> => {
      for (const { Id, State } of queue) {
        const kept = slots.get(Id)?.inspected;
        const inspected = kept?.status === State ? kept : await inspect(Id, signal).catch(ignoring('not-found'));
        if (inspected) found.push(inspected);
      }
    };
    await Promise.all(Array.from({ length: INSPECTIONS_AT_ONCE }, work));
    return found;
  }

  return {
    owner,
    inspect,
    async instancesIn(sandboxId, signal) {
      // A pod's own labels are on its sandbox, so a label only narrows the search.
      return (await find({ [SANDBOX]: sandboxId }, signal)).filter(({ instance }) => instance?.sandboxId === sandboxId);
    },
    get: async (id, signal) => slots.get(id)?.inspected ?? inspect(id, signal),
    async pods(uid, signal) {
      const found = await find(uid === undefined ? {} : { [POD_UID]: uid }, signal);
      if (uid === undefined) {
        const present = new Set(found.map(({ id }) => id));
        for (const id of slots.keys()) if (!present.has(id)) slots.delete(id);
        for (const id of killed) if (!present.has(id)) killed.delete(id);
      }
      return groupByPod(found);
    },
    invalidate: (id) => (id === undefined ? slots.clear() : slots.delete(id)),
    expectKill: (id) => void killed.add(id),
  };
}

function groupByPod(containers: Inspected[]): ObservedPod[] {
  const pods = new Map<string, ObservedPod>();
  for (const { pod, sandbox, instance } of containers) {
    if (!pod) continue;
    const observed = pods.get(pod.uid) ?? { pod, sandboxes: [], instances: [] };
    pods.set(pod.uid, observed);
    if (sandbox) observed.sandboxes.push(sandbox);
    if (instance) observed.instances.push(instance);
  }
  return [...pods.values()];
}
