import type { Clock, Pod, PodRef } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import { createLog, drawFields, type Level } from '../output/agent-log';
import { withoutColors } from '../output/log-colors';
import { labelOf } from '../output/pod-summary';
import { toned, type Line, type Screen, type Tone } from '../output/screen';
import { createLiveArea } from './live-area';
import { createLiveTable } from './live-table';
import type { Notice } from './narrate';
import type { Report } from './report';

const SIGNS: Record<Notice['kind'], [sign: string, tone: Tone]> = {
  start: ['▸', 'cyan'],
  good: ['✓', 'green'],
  stop: ['■', 'dim'],
  note: ['·', 'dim'],
  detail: [' ', 'dim'],
  warning: ['!', 'yellow'],
  bad: ['✗', 'red'],
};
const KINDS: Record<Level, Notice['kind']> = { debug: 'note', info: 'note', warn: 'warning', error: 'bad' };
const NAME_TONES: Tone[] = ['cyan', 'magenta', 'blue', 'yellow', 'green'];
// One long name should not push every other container's lines off the screen.
const WIDEST_PREFIX = 32;

/** Prefixed lines, and on a terminal a live table below them. */
export function textReport(options: { screen: Screen; clock: Clock; least: Level; pods: Pod[] }): Report {
  const { screen, clock, least, pods } = options;
  const began = clock.monotonic();
  const table = screen.interactive ? createLiveTable() : undefined;
  const area = table && createLiveArea({ screen, clock, draw: table.draw });

  const nameOf = (pod: PodRef, container?: string): string => labelOf(pod) + (container ? `/${container}` : '');
  const tones = new Map<string, Tone | undefined>();
  let width = 0;
  const addNames = (pod: Pod): void => {
    for (const name of containersOf(pod).map(({ container }) => nameOf(pod.metadata, container.name))) {
      if (!tones.has(name)) tones.set(name, NAME_TONES[tones.size % NAME_TONES.length]);
      width = Math.min(WIDEST_PREFIX, Math.max(width, name.length));
    }
  };
  pods.forEach(addNames);

  const print = (name: string, rest: Line): void => {
    const elapsed = `${((clock.monotonic() - began) / 1000).toFixed(1).padStart(5)}s`;
    const prefix = toned(tones.get(name) ?? 'bold', name.padEnd(width));
    (area ?? screen).print([toned('dim', elapsed), '  ', prefix, ' ', ...rest]);
  };
  const signed = ({ kind, text }: Notice): Line => [toned(SIGNS[kind][1], `${SIGNS[kind][0]} ${text}`)];

  return {
    log: createLog(least, (level, text, fields) =>
      print('', [...signed({ kind: KINDS[level], text }), ...drawFields(fields)]),
    ),
    notice: (pod, notice) => print(nameOf(pod, notice.container), signed(notice)),
    line: (pod, container, line) => print(nameOf(pod, container), [toned('dim', '│ '), withoutColors(line)]),
    status(pod) {
      addNames(pod);
      table?.setPod(pod);
      area?.refresh();
    },
    forget({ uid }) {
      table?.removePod(uid);
      area?.refresh();
    },
    observe(activity) {
      if (table?.observe(activity)) area?.refresh();
    },
    event() {},
    close: () => area?.close(),
  };
}
