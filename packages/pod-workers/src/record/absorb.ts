import type { Exit, Instance, ObservedPod, Sandbox } from '@podwright/contracts';
import { restartsAgainst } from './backoff';
import { INTERRUPTED_START, isLive, isUsable, LOST, type ContainerRecord, type PodRecord, type Run } from './record';

export type Observed = Pick<ObservedPod, 'sandboxes' | 'instances'>;

export interface Moment {
  age: number;
  /** Milliseconds since the epoch. */
  now: number;
}

/** The record, brought up to date with what the runtime shows. What the runtime has dropped is remembered. */
export function absorb(record: PodRecord, observed: Observed, moment: Moment): PodRecord {
  if (record.termination?.stopped) return record;
  return {
    ...record,
    sandbox: currentSandbox(record.sandbox, observed),
    containers: record.containers.map((container) => absorbInstances(container, observed.instances, moment)),
  };
}

/** Whether `absorb` would take this instance's exit as news. */
export function isNewExit(record: PodRecord, { id, name, attempt, exit }: Instance): boolean {
  const container = record.containers.find((candidate) => candidate.name === name);
  if (!exit || !container) return false;
  const known = [container.current, container.previous].find((run) => run?.id === id);
  return known ? !hasTrueExit(known) : attempt >= (container.current?.attempt ?? 0) - 1;
}

const hasTrueExit = ({ exit }: Run): boolean => exit !== undefined && exit.reason !== LOST;

function currentSandbox(known: Sandbox | undefined, { sandboxes, instances }: Observed): Sandbox | undefined {
  const newestFirst = sandboxes.toSorted((a, b) => b.attempt - a.attempt || b.createdAt - a.createdAt);
  const usable = newestFirst.filter(isUsable);
  const inhabited = usable.find(({ id }) =>
    instances.some((instance) => instance.sandboxId === id && isLive(instance)),
  );
  const chosen = usable.find(({ id }) => id === known?.id) ?? inhabited ?? usable[0];
  if (chosen) return chosen;
  const [newest] = newestFirst;
  const last = known && (!newest || (known.id !== '' && known.attempt >= newest.attempt)) ? known : newest;
  // A pod keeps its address in its status after its network is gone.
  return last && { ...last, state: 'stopped', ips: known?.ips ?? [] };
}

function absorbInstances(container: ContainerRecord, instances: Instance[], moment: Moment): ContainerRecord {
  const own = instances.filter(({ name }) => name === container.name);
  const refresh = (run?: Run): Run | undefined =>
    run &&
    update(
      run,
      own.find(({ id }) => id === run.id),
      moment,
    );
  let current = refresh(container.current);
  let previous = refresh(container.previous);

  const unknown = own.filter(({ id }) => id !== current?.id && id !== previous?.id);
  for (const instance of unknown.sort((a, b) => a.attempt - b.attempt || a.createdAt - b.createdAt)) {
    const run = update({ ...instance, exit: undefined, seenAtAge: moment.age, streak: 0 }, instance, moment);
    if (!current) {
      current = run;
    } else if (run.attempt > current.attempt || (isLive(run) && !isLive(current))) {
      const streak = run.hash === current.hash ? restartsAgainst(current, run.hash) + 1 : 0;
      if (current.state !== 'created') previous = current;
      current = { ...run, streak, attempt: Math.max(run.attempt, current.attempt) };
    } else if (run.exit && run.attempt < current.attempt && run.attempt > (previous?.attempt ?? -1)) {
      previous = run;
    }
  }
  return { ...container, current, previous };
}

function update(run: Run, seen: Instance | undefined, { age, now }: Moment): Run {
  if (!seen) {
    if (run.exit) return run;
    const message = 'The container could not be located: it was removed from the runtime';
    return { ...run, state: 'exited', exit: { code: 137, reason: LOST, message, finishedAt: now }, exitedAtAge: age };
  }
  const ageAt = (time: number): number => age - Math.max(0, now - time);
  const startedAtAge = run.startedAtAge ?? (seen.startedAt === undefined ? undefined : ageAt(seen.startedAt));
  const merged: Run = { ...run, ...seen, startedAtAge, attempt: Math.max(run.attempt, seen.attempt) };
  if (!seen.exit) return { ...merged, exit: undefined, exitedAtAge: undefined };
  if (hasTrueExit(run)) return { ...merged, exit: run.exit };
  if (run.inherited && seen.exit.reason === 'StartError') merged.stop ??= INTERRUPTED_START;
  return { ...merged, exit: withCause(seen.exit, run), exitedAtAge: ageAt(seen.exit.finishedAt) };
}

function withCause(exit: Exit, { stop }: Run): Exit {
  return { ...exit, message: [stop?.cause.message, exit.message].filter(Boolean).join('\n') || undefined };
}
