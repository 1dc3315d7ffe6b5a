import type { Explanation, ProbeHistory, TimelineEntry } from '@podwright/insight';
import { formatDuration } from '@podwright/pod-model';
import { drawTable, fit, formatAge, pad, widthOf, wrap, type Column } from '../output/layout';
import { drawStrip } from '../output/probe-strip';
import { toned, type Line, type Span } from '../output/screen';

const SIGNS: Record<TimelineEntry['kind'], string> = {
  pod: '◆',
  pull: '↓',
  start: '▸',
  probe: '!',
  kill: '✗',
  exit: '■',
  'back-off': '…',
  readiness: '●',
  event: '·',
};
// With less room than this beside the names, each text goes under its name.
const LEAST_TEXT_WIDTH = 28;
const DURATIONS_SHOWN = 3;

/** The verdict first, then how it came about, then what each probe has seen. No line is wider than `width`. */
export function drawExplanation(explanation: Explanation, width: number): Line[] {
  const { pod, phase, ready, flapping, summary, probes, lastOutput = [] } = explanation;
  const ended = phase === 'Succeeded' || phase === 'Failed';
  const state = ended ? phase : `${phase}, ${flapping ? 'flapping' : ready ? 'Ready' : 'not Ready'}`;
  const tone = (ready && !flapping) || phase === 'Succeeded' ? 'green' : ended ? 'red' : 'yellow';
  return [
    fit([toned('bold', `${pod.namespace}/${pod.name}`), '  ', toned(tone, state)], width),
    ...wrap(summary, width).map((text) => [text]),
    ...lastOutput.flatMap(({ container, lines }): Line[] => [
      [],
      fit([toned('cyan', container), ' last wrote, before it failed:'], width),
      ...lines
        .flatMap((line) => (widthOf([line]) > width - 2 ? wrap(line, width - 2) : [line]))
        .map((text) => fit([toned('dim', '│ '), text], width)),
    ]),
    [],
    ...drawTimeline(explanation, width),
    ...(probes.length > 0 ? [[], ...drawTable(PROBE_COLUMNS, probes, width)] : []),
  ];
}

function drawTimeline({ timeline, omitted, at: now }: Explanation, width: number): Line[] {
  const ago = ({ at }: TimelineEntry): string =>
    `${now - at < 60_000 ? `${(Math.max(0, now - at) / 1000).toFixed(1)}s` : formatAge(now - at)} ago`;
  const agoWidth = Math.max(0, ...timeline.map((entry) => ago(entry).length));
  const nameWidth = Math.max(0, ...timeline.map(({ container = 'pod' }) => container.length)) + 2;
  const rail: Line = [' '.repeat(agoWidth + 1), toned('dim', '│'), ' '];
  const beside = width - widthOf(rail) - nameWidth >= LEAST_TEXT_WIDTH;
  const indent = beside ? pad(rail, widthOf(rail) + nameWidth) : rail;

  const entries = timeline.flatMap((entry): Line[] => {
    const name = pad([toned(entry.container ? 'cyan' : 'bold', entry.container ?? 'pod')], beside ? nameWidth : 0);
    const head = [toned('dim', ago(entry).padStart(agoWidth)), ' ', signOf(entry), ' ', ...name];
    const text = entry.count > 1 ? `${entry.text} (×${entry.count})` : entry.text;
    const parts = wrap(text, width - widthOf(indent)).map((part) => toned(entry.warning ? 'yellow' : undefined, part));
    const first = beside ? [...head, ...parts.splice(0, 1)] : head;
    return [first, ...parts.map((part) => [...indent, part])];
  });
  const earlier = omitted > 0 ? [[...rail, toned('dim', `${omitted} earlier entries were let go`)]] : [];
  return [...earlier, ...entries].map((line) => fit(line, width));
}

function signOf({ kind, warning }: TimelineEntry): Span {
  if (kind === 'readiness' && warning) return toned('yellow', '○');
  if (kind === 'probe' && !warning) return toned('green', '✓');
  if (kind === 'kill' && !warning) return toned('dim', '·');
  return toned(warning ? 'red' : kind === 'readiness' ? 'green' : 'cyan', SIGNS[kind]);
}

function took({ results }: ProbeHistory): string {
  const shown = (ms: number): string => (ms < 1 ? '<1ms' : formatDuration(ms));
  return results
    .slice(-DURATIONS_SHOWN)
    .map(({ durationMs }) => shown(durationMs))
    .join(' ');
}

/** A warm-up attempt's fault matters only until a later attempt has been made. */
function lastFault({ results }: ProbeHistory): string {
  const fault = results.findLast(({ counted, output }, index) => output && (counted || index === results.length - 1));
  return fault?.output.trim().slice(0, 200) ?? '';
}

const PROBE_COLUMNS: Column<ProbeHistory>[] = [
  { title: 'PROBE', cell: ({ container = 'pod', kind }) => [toned('cyan', container), ` ${kind}`], shrinksTo: 14 },
  { title: 'RECENT', cell: ({ results }) => drawStrip(results.slice(-15)) },
  { title: 'TOOK', cell: (probe) => [took(probe)], shrinksTo: 0 },
  { title: 'CHECK', cell: ({ action, periodMs }) => [`${action} every ${formatDuration(periodMs)}`], shrinksTo: 0 },
  { title: 'LAST FAULT', cell: (probe) => [lastFault(probe)], shrinksTo: 0 },
];
