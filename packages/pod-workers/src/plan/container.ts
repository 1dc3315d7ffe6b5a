import type { StopCause } from '@podwright/contracts';
import { containerHash, type PodContainer } from '@podwright/pod-model';
import {
  backoffDelay,
  currentInstance,
  instancesNamed,
  isLive,
  restartsAgainst,
  type InstanceRecord,
} from '../state/record';
import type { Action, PlanInput } from './action';
import { awaitsCgroup, mustRestartToResize } from './resize';

/** For a container that is due to run and has no live instance. */
export function planStart(input: PlanInput, { container, role }: PodContainer): Action[] {
  const { record, observed, done, revision, unconfirmed, age } = input;
  const { name } = container;
  const current = currentInstance(record, name);
  const hash = containerHash(container);
  // The wait depends on nothing below, so a new agent shows it from its first status.
  if (current?.exitedAtAge !== undefined) {
    const delayMs = backoffDelay(restartsAgainst(current, hash), input.backoff);
    const untilAge = current.exitedAtAge + delayMs;
    if (age < untilAge) return [{ kind: 'back-off', container: name, untilAge }];
  }

  const isPrepared = role === 'ephemeral' ? done.prepared === revision : done.prepared !== undefined;
  const hasOtherLive = instancesNamed(observed.instances, name).some(isLive);
  if (!record.sandbox || !isPrepared || hasOtherLive || (unconfirmed && !unconfirmed.has(name))) return [];
  if (awaitsCgroup(input, name)) return [];
  const sandboxId = record.sandbox.id;
  const isOnlyCreated = current?.state === 'created' && current.sandboxId === sandboxId;
  const attempt = current ? current.attempt + (isOnlyCreated ? 0 : 1) : 0;
  return [{ kind: 'start', container: name, attempt, sandboxId, hash }];
}

/** For a live instance of a pod that goes on. */
export function planLive(input: PlanInput, subject: PodContainer, current: InstanceRecord): Action[] {
  if (current.stop) return planStop(input, subject, current, true);
  const cause = causeToStop(input, subject, current);
  return cause
    ? [{ kind: 'mark-for-kill', container: current.name, id: current.id, cause }]
    : planPostStart(subject, current);
}

export function planPostStart({ container }: PodContainer, current: InstanceRecord): Action[] {
  return container.lifecycle?.postStart && !current.hooked
    ? [{ kind: 'post-start', container: current.name, id: current.id }]
    : [];
}

/** For an instance that is marked for kill: its hook at once, and the signal when its turn or its deadline comes. */
export function planStop(
  { record, age }: PlanInput,
  { container }: PodContainer,
  current: InstanceRecord,
  isTurn: boolean,
): Action[] {
  const target = { container: current.name, id: current.id };
  const deadlineAge = Math.min(current.stop?.deadlineAge ?? Infinity, record.termination?.deadlineAge ?? Infinity);
  const needsHook = container.lifecycle?.preStop && current.state === 'running' && !current.stop?.hooked;
  if (age >= deadlineAge || (isTurn && !needsHook)) return [{ kind: 'stop', ...target, deadlineAge }];
  const wait: Action = { kind: 'wait', untilAge: deadlineAge };
  return needsHook ? [{ kind: 'pre-stop', ...target }, wait] : [wait];
}

function causeToStop(
  input: PlanInput,
  { container, role }: PodContainer,
  current: InstanceRecord,
): StopCause | undefined {
  if (current.state === 'unknown') return { kind: 'unknown-state' };
  const followsSpec = (role === 'regular' || role === 'sidecar') && !input.unconfirmed;
  if (followsSpec && current.hash !== containerHash(container)) return { kind: 'spec-changed' };
  if (followsSpec && mustRestartToResize(input, container)) {
    return { kind: 'spec-changed', message: 'Stopped: its resizePolicy asks for a restart' };
  }
  return input.stopRequests.get(current.id);
}
