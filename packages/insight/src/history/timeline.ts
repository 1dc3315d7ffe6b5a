import type { TimelineEntry } from './explanation';

const LONGEST_TIMELINE = 64;
/** After one of these, what happens again is told again. */
const MILESTONES = new Set<TimelineEntry['kind']>(['start', 'exit', 'readiness']);

export interface NewEntry extends Omit<TimelineEntry, 'count'> {
  /** What makes it a repeat of an earlier one, if not its text. */
  topic?: string;
}

export interface Timeline {
  entries: (NewEntry & { count: number })[];
  omitted: number;
}

/** A repeat replaces the earlier entry, so that a probe which keeps failing does not push the rest out. */
export function addEntry(timeline: Timeline, added: NewEntry): void {
  const { entries } = timeline;
  const isRepeat = ({ container, topic, text }: NewEntry): boolean =>
    container === added.container && (topic ?? text) === (added.topic ?? added.text);
  const index = entries.findLastIndex((entry) => MILESTONES.has(entry.kind) || isRepeat(entry));
  const earlier = entries[index];
  const repeats = earlier && !MILESTONES.has(earlier.kind);
  if (repeats) entries.splice(index, 1);
  entries.push({ ...added, count: repeats ? earlier.count + 1 : 1 });
  if (entries.length <= LONGEST_TIMELINE) return;
  entries.shift();
  timeline.omitted++;
}
