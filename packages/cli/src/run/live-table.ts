import type { Activity, Pod, ProbeKind, PullProgress } from '@podwright/contracts';
import { PROBE_KINDS } from '@podwright/pod-model';
import { drawTable, type Column } from '../output/layout';
import { containerRows, containerState, labelOf, podState, readyCount, type State } from '../output/pod-summary';
import { drawStrip, type Mark } from '../output/probe-strip';
import { toned, type Line } from '../output/screen';

export interface LiveTable {
  setPod(pod: Pod): void;
  removePod(uid: string): void;
  /** Whether the table changed. */
  observe(activity: Activity): boolean;
  draw: (width: number) => Line[];
}

interface Recent {
  marks: Partial<Record<ProbeKind, Mark[]>>;
  pull?: PullProgress;
}

interface Row extends Recent {
  name: Line;
  state: State;
  ready: Line;
  restarts?: number;
}

const STRIP_LENGTH = 10;
const BAR_LENGTH = 12;

const COLUMNS: Column<Row>[] = [
  { title: 'NAME', cell: ({ name }) => name, shrinksTo: 12 },
  { title: 'STATE', cell: ({ state, pull }) => (pull ? drawPull(pull) : [toned(state.tone, state.text)]) },
  { title: 'READY', cell: ({ ready }) => ready },
  { title: 'RESTARTS', cell: ({ restarts }) => [toned(restarts ? 'yellow' : undefined, String(restarts ?? ''))] },
  ...PROBE_KINDS.toReversed().map((kind) => ({
    title: kind.toUpperCase(),
    cell: ({ marks }: Row) => drawStrip(marks[kind] ?? []),
    shrinksTo: 0,
  })),
];

function drawPull({ doneBytes, totalBytes }: PullProgress): Line {
  if (totalBytes <= 0) return [toned('yellow', 'Pulling')];
  const share = Math.min(1, doneBytes / totalBytes);
  const filled = Math.round(share * BAR_LENGTH);
  const amount = ` ${Math.floor(share * 100)}% of ${(totalBytes / 1e6).toFixed(0)} MB`;
  return [toned('yellow', `Pulling ${'━'.repeat(filled)}`), toned('dim', '─'.repeat(BAR_LENGTH - filled)), amount];
}

/** A row for each pod, and under it one for each container. */
export function createLiveTable(): LiveTable {
  const pods = new Map<string, Pod>();
  const recents = new Map<string, Recent>();
  const recentOf = (uid: string, container = ''): Recent => {
    const key = `${uid}/${container}`;
    if (!recents.has(key)) recents.set(key, { marks: {} });
    return recents.get(key)!;
  };

  const rowsOf = (pod: Pod): Row[] => {
    const { uid } = pod.metadata;
    const containers = containerRows(pod).map(({ name, role, status }, index, { length }): Row => {
      const readiness = status?.ready ? toned('green', 'yes') : toned('dim', 'no');
      return {
        ...recentOf(uid, name),
        name: [
          toned('dim', index === length - 1 ? '└ ' : '├ '),
          name,
          toned('dim', role === 'regular' ? '' : ` ${role}`),
        ],
        state: containerState(status),
        ready: role === 'init' ? [] : [readiness],
        restarts: status?.restartCount ?? 0,
      };
    });
    const name = [toned('bold', labelOf(pod.metadata))];
    return [{ ...recentOf(uid), name, state: podState(pod), ready: [readyCount(pod)] }, ...containers];
  };

  return {
    setPod(pod) {
      pods.set(pod.metadata.uid, pod);
      for (const { name, status } of containerRows(pod)) {
        if (containerState(status).text !== 'Waiting') delete recentOf(pod.metadata.uid, name).pull;
      }
    },
    removePod(uid) {
      pods.delete(uid);
      for (const key of recents.keys()) if (key.startsWith(`${uid}/`)) recents.delete(key);
    },
    observe(activity) {
      if (activity.type === 'pull') recentOf(activity.pod.uid, activity.container).pull = activity.progress;
      if (activity.type !== 'probe') return activity.type === 'pull';
      const { marks } = recentOf(activity.pod.uid, activity.container);
      const mark = { status: activity.result.status, counted: activity.counted };
      marks[activity.kind] = [...(marks[activity.kind] ?? []), mark].slice(-STRIP_LENGTH);
      return true;
    },
    draw: (width) => (pods.size > 0 ? drawTable(COLUMNS, [...pods.values()].flatMap(rowsOf), width) : []),
  };
}
