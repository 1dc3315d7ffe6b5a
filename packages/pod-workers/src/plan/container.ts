import type { StopCause } from '@podwright/contracts';
import { containerHash, type PodContainer } from '@podwright/pod-model';
import { backoffDelay, restartsAgainst } from '../record/backoff';
import { isLive, runOf, type Run } from '../record/record';
import type { Action } from './action';
import type { Situation } from './situation';

/** For a container that is due to run and has no live instance. */
export function planStart(situation: Situation, { container, role }: PodContainer): Action[] {
  const { record, observed, done, revision, unconfirmed, age } = situation;
  const { name } = container;
  const run = runOf(record, name);
  const hash = containerHash(container);
  // The wait depends on nothing below, so a new agent shows it from its first status.
  if (run?.exitedAtAge !== undefined) {
    const delayMs = backoffDelay(restartsAgainst(run, hash), situation.backoff);
    const untilAge = run.exitedAtAge + delayMs;
    if (age < untilAge) return [{ kind: 'back-off', container: name, untilAge }];
  }

  const isPrepared = role === 'ephemeral' ? done.prepared === revision : done.prepared !== undefined;
  const hasStray = observed.instances.some((instance) => instance.name === name && isLive(instance));
  if (!record.sandbox || !isPrepared || hasStray || (unconfirmed && !unconfirmed.has(name))) return [];
  const sandboxId = record.sandbox.id;
  const isHalfMade = run?.state === 'created' && run.sandboxId === sandboxId;
  const attempt = run ? run.attempt + (isHalfMade ? 0 : 1) : 0;
  return [{ kind: 'start', container: name, attempt, sandboxId, hash }];
}

/** For a live instance of a pod that goes on. */
export function planLive(situation: Situation, subject: PodContainer, run: Run): Action[] {
  if (run.stop) return planStop(situation, subject, run, true);
  const cause = causeToStop(situation, subject, run);
  return cause ? [{ kind: 'condemn', container: run.name, id: run.id, cause }] : planPostStart(subject, run);
}

export function planPostStart({ container }: PodContainer, run: Run): Action[] {
  return container.lifecycle?.postStart && !run.hooked ? [{ kind: 'post-start', container: run.name, id: run.id }] : [];
}

/** For a condemned instance: its hook at once, and the signal when its turn or its deadline comes. */
export function planStop({ record, age }: Situation, { container }: PodContainer, run: Run, isTurn: boolean): Action[] {
  const target = { container: run.name, id: run.id };
  const deadlineAge = Math.min(run.stop?.deadlineAge ?? Infinity, record.termination?.deadlineAge ?? Infinity);
  const needsHook = container.lifecycle?.preStop && run.state === 'running' && !run.stop?.hooked;
  if (age >= deadlineAge || (isTurn && !needsHook)) return [{ kind: 'stop', ...target, deadlineAge }];
  const wait: Action = { kind: 'wait', untilAge: deadlineAge };
  return needsHook ? [{ kind: 'pre-stop', ...target }, wait] : [wait];
}

function causeToStop(situation: Situation, { container, role }: PodContainer, run: Run): StopCause | undefined {
  if (run.state === 'unknown') return { kind: 'unknown-state' };
  const followsSpec = (role === 'regular' || role === 'sidecar') && !situation.unconfirmed;
  if (followsSpec && run.hash !== containerHash(container)) return { kind: 'spec-changed' };
  return situation.verdicts.get(run.id);
}
