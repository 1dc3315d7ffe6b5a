import { withDeadline, type Pod, type Rejection } from '@podwright/contracts';
import { amountOf, containersOf, podAmountOf, qosClassOf } from '@podwright/pod-model';
import type { WorkerDeps } from '../options';
import { changedResources, RESIZABLE } from '../state/resources';
import type { ResizeRefusal } from '../state/state';

/** Room that preemption has made can be taken by a pod that was already in the queue. */
const MOST_PREEMPTIONS = 5;
/** How long the queue waits for a rejected pod's steps to give back what they reserved. */
const RELEASE_WAIT_MS = 1000;

export interface AdmissionRequest {
  pod: Pod;
  source: string;
  /** Once it aborts, no further check is made, and `onVerdict` is not called. */
  signal: AbortSignal;
  /** Told what the pod is waiting for, each time that changes. */
  onWaiting: (message: string) => void;
  /** Called before the next pod is checked. For a rejected pod, it resolves once that is released. */
  onVerdict: (rejection: Rejection | undefined) => Promise<void> | undefined;
}

/** Decides what the node has room for: new pods, by its policies, and resizes. */
export interface Admission {
  admitPod(request: AdmissionRequest): Promise<void>;
  admitResize: (allocated: Pod, desired: Pod) => ResizeRefusal | undefined;
}

/** `admitted` gives the pods that hold the node's resources, as they are at the moment that it is iterated. */
export function createAdmission(deps: WorkerDeps, admitted: Iterable<Pod>): Admission {
  const { policies, clock } = deps;
  let queue: Promise<unknown> = Promise.resolve();
  /** The pod that `admit` is being asked about, which may have been promised room already. */
  let inTurn: Pod | undefined;

  async function admitPod({ pod, source, signal, onWaiting, onVerdict }: AdmissionRequest): Promise<void> {
    const context = { pod, admitted, source, signal };

    /** Resolves to a rejection that preemption may lift. Any other verdict is given within the turn. */
    async function takeTurn(mayPreempt: boolean): Promise<Rejection | undefined> {
      if (signal.aborted) return undefined;
      onWaiting("the node's admission checks");
      inTurn = pod;
      let rejection: Rejection | undefined;
      try {
        rejection = await policies.admit?.(context);
      } finally {
        inTurn = undefined;
      }
      if (signal.aborted) return undefined;
      if (rejection?.shortfall && mayPreempt) return rejection;
      const released = onVerdict(rejection);
      if (released)
        await withDeadline({ clock, ms: RELEASE_WAIT_MS, what: 'a release' }, () => released).catch(() => {});
      return undefined;
    }

    const refusal = await policies.reject?.(context);
    if (signal.aborted) return;
    if (refusal) return onVerdict(refusal);
    for (let preemptions = 0; ; preemptions++) {
      onWaiting('the admission checks of earlier pods');
      const turn = queue.then(() => takeTurn(policies.preempt !== undefined && preemptions < MOST_PREEMPTIONS));
      queue = turn.catch(() => {});
      const rejection = await turn;
      if (!rejection) return;
      onWaiting(`other pods to be preempted: ${rejection.message}`);
      const hasRoom = await policies.preempt?.(rejection, context);
      if (signal.aborted) return;
      if (!hasRoom) return onVerdict(rejection);
    }
  }

  function admitResize(allocated: Pod, desired: Pod): ResizeRefusal | undefined {
    const obstacle = obstacleToResize(deps, allocated, desired);
    if (obstacle) return { reason: 'Infeasible', message: obstacle };

    const requests = deps.allocatable();
    const others = [...admitted, ...(inTurn ? [inTurn] : [])].filter(
      ({ metadata }) => metadata.uid !== desired.metadata.uid,
    );
    const growing = RESIZABLE.filter((name) => name in requests)
      .map((name) => ({
        name,
        requested: podAmountOf(desired, 'requests', name),
        used: others.reduce((sum, other) => sum + podAmountOf(other, 'requests', name), 0),
        capacity: amountOf({ requests }, 'requests', name),
      }))
      .filter(({ name, requested }) => requested > podAmountOf(allocated, 'requests', name));

    for (const { name, requested, capacity } of growing) {
      const message = `Node didn't have enough capacity: ${name}, requested: ${requested}, capacity: ${capacity}`;
      if (requested > capacity) return { reason: 'Infeasible', message };
    }
    for (const { name, requested, used, capacity } of growing) {
      const message = `Node didn't have enough resource: ${name}, requested: ${requested}, used: ${used}, capacity: ${capacity}`;
      if (requested + used > capacity) return { reason: 'Deferred', message };
    }
    return undefined;
  }

  return { admitPod, admitResize };
}

/** An API server refuses all but the first of these itself. Other sources may ask for anything. */
function obstacleToResize({ runtime, setup }: WorkerDeps, allocated: Pod, desired: Pod): string | undefined {
  const before = new Map(containersOf(allocated).map(({ container }) => [container.name, container.resources]));
  const changes = containersOf(desired)
    .map(({ container: { name, resources } }) => ({
      name,
      resources,
      changed: changedResources(before.get(name), resources),
    }))
    .filter(({ changed }) => changed.length > 0);

  if (!runtime.capabilities.resize || !runtime.updateResources || !setup.containerResources) {
    const names = changes.map(({ name }) => name).join(' ');
    return `this node cannot resize a pod in place; containers that keep their resources: [${names}]`;
  }
  for (const { name, resources, changed } of changes) {
    const fixed = changed.find((resource) => !RESIZABLE.includes(resource));
    if (fixed) return `only cpu and memory can be resized, not ${fixed} of container ${name}`;
    const lifted = changed.find(
      (one) => amountOf(before.get(name), 'limits', one) && !amountOf(resources, 'limits', one),
    );
    if (lifted) return `a resize cannot remove the ${lifted} limit of container ${name}`;
  }
  const [from, to] = [allocated, desired].map(qosClassOf);
  return from === to ? undefined : `a resize cannot change the pod's QoS class from ${from} to ${to}`;
}
