import type { Exit, Instance, Sandbox } from '@podwright/contracts';
import {
  containerRecord,
  instancesNamed,
  isLive,
  isSuperseded,
  isUsable,
  LOST,
  restartsAgainst,
  type ContainerRecord,
  type InstanceRecord,
  type PodRecord,
} from './record';
import type { Moment, Observed } from './state';

/** The record, brought up to date with what the runtime shows. What the runtime has dropped is remembered. */
export function absorb(record: PodRecord, observed: Observed, moment: Moment): PodRecord {
  if (record.termination?.stopped) return record;
  return {
    ...record,
    sandbox: currentSandbox(record.sandbox, observed),
    containers: record.containers.map((container) => absorbInstances(container, observed.instances, moment)),
  };
}

/** Whether `absorb` has yet to record this instance's exit. */
export function isNewExit(record: PodRecord, { id, name, attempt, exit }: Instance): boolean {
  const container = containerRecord(record, name);
  if (!exit || !container) return false;
  const known = [container.current, container.previous].find((entry) => entry?.id === id);
  return known ? !hasTrueExit(known) : attempt >= (container.current?.attempt ?? 0) - 1;
}

const hasTrueExit = ({ exit }: InstanceRecord): boolean => exit !== undefined && exit.reason !== LOST;

function currentSandbox(known: Sandbox | undefined, { sandboxes, instances }: Observed): Sandbox | undefined {
  const newestFirst = sandboxes.toSorted((a, b) => b.attempt - a.attempt || b.createdAt - a.createdAt);
  const usable = newestFirst.filter(isUsable);
  const inUse = usable.find(({ id }) => instances.some((instance) => instance.sandboxId === id && isLive(instance)));
  const chosen = usable.find(({ id }) => id === known?.id) ?? inUse ?? usable[0];
  if (chosen) return chosen;
  const [newest] = newestFirst;
  const last = known && (!newest || (known.id !== '' && known.attempt >= newest.attempt)) ? known : newest;
  // A pod keeps its address in its status after its network is gone.
  return last && { ...last, state: 'stopped', ips: known?.ips ?? [] };
}

function absorbInstances(container: ContainerRecord, instances: Instance[], moment: Moment): ContainerRecord {
  const own = instancesNamed(instances, container.name);
  const refresh = (entry?: InstanceRecord): InstanceRecord | undefined =>
    entry &&
    update(
      entry,
      own.find(({ id }) => id === entry.id),
      moment,
    );
  let current = refresh(container.current);
  let previous = refresh(container.previous);

  const unknown = own.filter(({ id }) => id !== current?.id && id !== previous?.id);
  for (const instance of unknown.sort((a, b) => a.attempt - b.attempt || a.createdAt - b.createdAt)) {
    const entry = update({ ...instance, exit: undefined, seenAtAge: moment.age, streak: 0 }, instance, moment);
    if (!current) {
      current = entry;
    } else if (entry.attempt > current.attempt || (isLive(entry) && !isLive(current))) {
      const streak = isSuperseded(current, entry.hash) ? 0 : restartsAgainst(current, entry.hash) + 1;
      if (current.state !== 'created') previous = current;
      current = { ...entry, streak, attempt: Math.max(entry.attempt, current.attempt) };
    } else if (entry.exit && entry.attempt < current.attempt && entry.attempt > (previous?.attempt ?? -1)) {
      previous = entry;
    }
  }
  const succeeded = container.succeeded || current?.exit?.code === 0 || previous?.exit?.code === 0 || undefined;
  return { ...container, current, previous, succeeded };
}

function update(entry: InstanceRecord, seen: Instance | undefined, { age, now }: Moment): InstanceRecord {
  if (!seen) {
    if (entry.exit) return entry;
    const message = 'The container could not be located: it was removed from the runtime';
    return { ...entry, state: 'exited', exit: { code: 137, reason: LOST, message, finishedAt: now }, exitedAtAge: age };
  }
  const ageAt = (time: number): number => age - Math.max(0, now - time);
  const startedAtAge = entry.startedAtAge ?? (seen.startedAt === undefined ? undefined : ageAt(seen.startedAt));
  const merged: InstanceRecord = { ...entry, ...seen, startedAtAge, attempt: Math.max(entry.attempt, seen.attempt) };
  if (!seen.exit) return { ...merged, exit: undefined, exitedAtAge: undefined };
  if (hasTrueExit(entry)) return { ...merged, exit: entry.exit };
  const exited = { ...merged, exit: withCause(seen.exit, entry), exitedAtAge: ageAt(seen.exit.finishedAt) };
  return entry.inherited && !entry.stop ? asInterrupted(exited) : exited;
}

/**
 * A start fails when the agent that asked for it dies, and is then tried again under any restart policy: if the command
 * is at fault, it will fail again. But if the process may have begun, it counts as a run, so that none runs twice.
 */
export function asInterrupted(instance: InstanceRecord): InstanceRecord {
  if (instance.exit?.reason !== 'StartError' || instance.startedAt !== undefined) return instance;
  return { ...instance, stop: { cause: { kind: 'interrupted-start' }, deadlineAge: 0 } };
}

function withCause(exit: Exit, { stop }: InstanceRecord): Exit {
  return { ...exit, message: [stop?.cause.message, exit.message].filter(Boolean).join('\n') || undefined };
}
