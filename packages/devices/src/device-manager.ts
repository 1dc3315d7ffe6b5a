import {
  createChanges,
  hasCode,
  messageOf,
  onAbort,
  PodwrightError,
  sleep,
  type ContainerDelta,
  type ContainerRequest,
  type ObservedPod,
  type PluginHost,
  type Pod,
  type PrepareContext,
} from '@podwright/contracts';
import { amountOf, podAmountOf } from '@podwright/pod-model';
import { allocationFailed, tooFew } from './admission';
import { allocate } from './allocate';
import { mergeDeltas } from './deltas';
import { createInventory, type Inventory } from './inventory';
import { allocationsOf, dropAllocations, idsOf, inheritedUids, otherHolders, setAllocations } from './records';
import { extendedResourcesOf } from './requests';

/** A waiting pod is woken by each change of devices. This is the backstop, for changes in the runtime. */
const RECHECK_MS = 2000;
/** A call to a plugin that has died may fail a moment before its stream of devices does. */
const DISCONNECT_MS = 500;

export interface DeviceManager {
  readonly inventory: Inventory;
  /** Resolves once the pod has its devices. It waits for them, and fails a pod that cannot have them. */
  prepare(context: Omit<PrepareContext, 'host'>): Promise<void>;
  adjustContainer(request: ContainerRequest): Promise<ContainerDelta | undefined>;
  release(uid: string): Promise<void>;
}

type Outcome = { kind: 'done' } | { kind: 'wait'; message: string } | { kind: 'failed' | 'too-few'; why: string };

const DONE: Outcome = { kind: 'done' };
const waitFor = (what: string): Outcome => ({ kind: 'wait', message: `Waiting for ${what}` });

/** One that was created and not started outlives a reboot, but can start only in a sandbox that is ready. */
function hasLiveInstance({ instances, sandboxes }: ObservedPod): boolean {
  return instances.some(({ state, sandboxId }) =>
    state === 'created'
      ? sandboxes.some((each) => each.id === sandboxId && each.state === 'ready')
      : state !== 'exited',
  );
}

/**
 * No device goes to two live pods, whenever the agent dies. A resource is allocated for one pod at a time, from the
 * devices that no record names. The record is stored before a container is created, and dropped only when nothing of
 * its pod runs. If one is lost all the same, its resource is withheld for as long as that pod's containers live.
 */
export function createDeviceManager(host: PluginHost): DeviceManager {
  const { clock, runtime } = host;
  const changes = createChanges(clock);
  const inventory = createInventory(host, () => changes.notify());
  /** By resource: settles when the last pod in line has had its turn. */
  const queues = new Map<string, Promise<unknown>>();

  /** The call rejects as soon as the signal aborts, so that a pod can be deleted while it stands in line. */
  function inTurn<T>(resource: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const unlisten = onAbort(signal, () => reject(signal.reason as Error));
      const turn = Promise.resolve(queues.get(resource)).then(() => (signal.throwIfAborted(), work()));
      queues.set(resource, turn.then(resolve, reject).finally(unlisten));
    });
  }

  /** Whether its containers may have devices of this resource that no record names. */
  function mayHoldUnrecorded(observed: ObservedPod, name: string): boolean {
    const { uid } = observed.pod;
    if (!hasLiveInstance(observed) || allocationsOf(host, uid)[name]) return false;
    const view = host.pods.get(uid);
    return !view || extendedResourcesOf(view.pod).has(name);
  }

  async function tryToAllocate(pod: Pod, name: string, count: number, signal: AbortSignal): Promise<Outcome> {
    const { uid } = pod.metadata;
    const observed = await runtime.list({ signal });
    // The kubelet's checkpoint also names pods that went long ago.
    const gone = inheritedUids(host).filter((other) => host.pods.isGone(other));
    await Promise.all(gone.map((other) => dropAllocations(host, other)));

    const resource = inventory.resources.get(name);
    if (resource?.state !== 'ready' || !resource.endpoint) return waitFor(`the device plugin for ${name} to register`);
    const { healthy, endpoint, capacity } = resource;
    const holders = otherHolders(host, name, uid);
    const earlier = idsOf(allocationsOf(host, uid)[name]);
    if (earlier.length > 0 && earlier.every((id) => healthy.has(id) && !holders.has(id))) return DONE;

    const suspect = observed.find((other) => mayHoldUnrecorded(other, name))?.pod;
    if (suspect) return waitFor(`the pod ${suspect.namespace}/${suspect.name}, which may hold any device of ${name}`);
    const free = [...healthy.values()].filter(({ id }) => !holders.has(id));
    if (free.length < count) {
      const kept = [...holders.values()].filter((holder) => host.pods.get(holder)?.stage === 'active').length;
      // Only a pod that was admitted before its plugin had registered can find that there will never be enough.
      const isHopeless = earlier.length === 0 && capacity > 0 && capacity - kept < count;
      if (isHopeless) return { kind: 'too-few', why: tooFew(name, count, free.length) };
      return waitFor(`${count} of ${name}, of which ${free.length} are healthy and free`);
    }

    try {
      const allocations = await allocate(pod, { resource: name, endpoint, free, signal });
      signal.throwIfAborted();
      await setAllocations(host, uid, name, allocations);
      return DONE;
    } catch (error) {
      signal.throwIfAborted();
      if (hasCode(error, 'unavailable')) await sleep(clock, DISCONNECT_MS, signal);
      if (inventory.resources.get(name)?.endpoint !== endpoint)
        return waitFor(`the device plugin for ${name} to return`);
      return { kind: 'failed', why: messageOf(error) };
    }
  }

  function failPod(uid: string, why: string): never {
    const { reason, message } = allocationFailed(why);
    // Not awaited: the pod is released only once the call that fails it has settled.
    void host.evictPod(uid, { reason, message: `Pod was rejected: ${message}` });
    throw new PodwrightError('operation-failed', message);
  }

  return {
    inventory,

    async prepare({ pod, signal, reportWaiting }) {
      const { uid } = pod.metadata;
      const wanted = extendedResourcesOf(pod);
      if (wanted.size === 0) return;
      const [own] = await runtime.list({ uid, signal });
      // What runs keeps its devices, whatever has become of their plugin. After a reboot nothing does.
      if (own && hasLiveInstance(own)) return;
      const hasSandbox = own?.sandboxes.some(({ state }) => state === 'ready');

      for (const name of wanted) {
        const recorded = allocationsOf(host, uid)[name];
        if (recorded && hasSandbox) continue;
        if (!recorded?.length && !inventory.resources.has(name)) {
          await setAllocations(host, uid, name, []);
          continue;
        }
        const count = podAmountOf(pod, 'limits', name);
        for (; ; await changes.next(signal, RECHECK_MS)) {
          const attempt = (): Promise<Outcome> => inTurn(name, signal, () => tryToAllocate(pod, name, count, signal));
          let outcome = await attempt();
          // A holder that has just begun to stop is listed as active until that status is stored.
          if (outcome.kind === 'too-few') outcome = await sleep(clock, RECHECK_MS, signal).then(attempt);
          if (outcome.kind === 'done') break;
          if (outcome.kind !== 'wait') failPod(uid, outcome.why);
          reportWaiting(outcome.message);
        }
      }
    },

    async adjustContainer({ pod, container, signal }) {
      const { uid } = pod.metadata;
      const names = [...extendedResourcesOf(pod)].filter((name) => amountOf(container.resources, 'limits', name));
      /** The agent also asks before it stops a container, to see that it could start another. */
      async function isRunning(): Promise<boolean> {
        const [own] = await runtime.list({ uid, signal });
        return own?.instances.some(({ name, state }) => name === container.name && state === 'running') ?? false;
      }

      const deltas: ContainerDelta[] = [];
      for (const name of names) {
        const resource = inventory.resources.get(name);
        const recorded = allocationsOf(host, uid)[name];
        if (!recorded && resource) failPod(uid, `the loss of the record of this pod's devices of ${name}`);
        const allocation = recorded?.find((each) => each.container === container.name);
        if (!allocation) continue;
        deltas.push(allocation.delta);
        if (!resource?.preStartRequired) continue;
        const { endpoint } = resource;
        if (!endpoint) throw new PodwrightError('unavailable', `Waiting for the device plugin for ${name} to register`);
        if (!(await isRunning())) await endpoint.preStart(idsOf([allocation]), signal);
      }
      return deltas.length > 0 ? mergeDeltas(deltas, container) : undefined;
    },

    async release(uid) {
      await dropAllocations(host, uid);
      changes.notify();
    },
  };
}
