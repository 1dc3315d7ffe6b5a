import { onAbort, type Cancel, type ProbeResult } from '@podwright/contracts';
import { follow } from './follow';
import { BACKLOG } from './monitor';
import { prepare } from './prepare';
import { text } from './shape';
import type { AnyTarget, ProbeTiming, TargetOptions } from './target';
import { optionsShape, timingShape } from './validate';

export interface PoolOptions extends TargetOptions {
  /** Times and thresholds, for each target that does not set its own. */
  probe?: ProbeTiming;
}

/** `unknown` lasts until a threshold is first reached. */
export type PoolHealth = 'unknown' | 'healthy' | 'unhealthy';

export interface PoolChange {
  name: string;
  health: PoolHealth;
  /** The attempt that reached the threshold. */
  result: ProbeResult;
}

/** It probes whether or not its changes are read. An abort, or a `break` out of its loop, ends it. */
export interface Pool extends AsyncIterable<PoolChange> {
  /** Begins as `unknown`, in place of any target of this name. A malformed target throws at once. */
  add(name: string, target: AnyTarget): void;
  /** Whether it was there. Its unread changes go with it. */
  remove(name: string): boolean;
  /** The names of the healthy targets, in the order in which they were added. */
  healthy(): string[];
  /** Nothing if there is no such target. */
  health(name: string): PoolHealth | undefined;
}

interface Member {
  health: PoolHealth;
  unread: PoolChange[];
  cancel?: Cancel;
}

// Multiples of the golden ratio spread evenly over a period, however many there turn out to be.
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

const checkOptions = /* @__PURE__ */ optionsShape({ probe: timingShape });

/** Follows the health of a changing set of targets. A malformed option throws at once. */
export function monitorPool(options: PoolOptions = {}): Pool {
  checkOptions(options, 'options');
  const members = new Map<string, Member>();
  const unread = new Set<PoolChange>();
  const readers: ((next: IteratorResult<PoolChange, undefined>) => void)[] = [];
  const ended = new AbortController();
  const DONE = { done: true, value: undefined } as const;
  let added = 0;

  function publish(member: Member, change: PoolChange): void {
    member.health = change.health;
    const reader = readers.shift();
    if (reader) return reader({ value: change });
    unread.add(change);
    // Two at a time, so that a target's changes still alternate.
    if (member.unread.push(change) > BACKLOG) member.unread.splice(0, 2).forEach((old) => unread.delete(old));
  }

  async function next(): Promise<IteratorResult<PoolChange, undefined>> {
    if (ended.signal.aborted) return DONE;
    const [change] = unread;
    if (!change) return new Promise((resolve) => readers.push(resolve));
    unread.delete(change);
    members.get(change.name)!.unread.shift();
    return { value: change };
  }

  function remove(name: string): boolean {
    members.get(name)?.cancel?.();
    members.get(name)?.unread.forEach((change) => unread.delete(change));
    return members.delete(name);
  }

  const unlisten = onAbort(options.signal, () => ended.abort());
  onAbort(ended.signal, () => {
    unlisten();
    for (const { cancel } of members.values()) cancel?.();
    for (const reader of readers.splice(0)) reader(DONE);
  });

  return {
    add(name, target) {
      text(name, 'name');
      const prepared = prepare(target, options, { path: 'target', defaults: options.probe ?? {} });
      remove(name);
      const member: Member = { health: 'unknown', unread: [] };
      members.set(name, member);
      if (ended.signal.aborted) return;
      member.cancel = follow(prepared, { phase: (added++ * GOLDEN_RATIO) % 1 }, (result, up) => {
        const health = up ? 'healthy' : 'unhealthy';
        if (up !== undefined && health !== member.health) publish(member, { name, health, result });
      });
    },
    remove,
    healthy: () => [...members.keys()].filter((name) => members.get(name)!.health === 'healthy'),
    health: (name) => members.get(name)?.health,
    [Symbol.asyncIterator]: () => ({
      next,
      async return() {
        ended.abort();
        return DONE;
      },
    }),
  };
}
