import { stripVTControlCharacters } from 'node:util';
import { container, createManualClock, pod, sidecar } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { capture } from '../command.test-kit';
import { textReport } from './text-report';

const running = { state: { running: {} }, lastState: {}, started: true, ready: true, restartCount: 0 };
const web = {
  ...pod({ initContainers: [sidecar('proxy')], containers: [container('app')] }),
  status: {
    phase: 'Pending',
    conditions: [{ type: 'Initialized', status: 'True' }],
    initContainerStatuses: [{ ...running, name: 'proxy', restartCount: 2 }],
    containerStatuses: [{ ...running, name: 'app', ready: false, state: { waiting: { reason: 'PodInitializing' } } }],
  },
};

/** What a terminal shows once it has acted on the moves that the live area makes. */
function shown(written) {
  const rows = [];
  for (const frame of written.split('\r').slice(1)) {
    rows.length -= Number(/^.\[(\d+)A/.exec(frame)?.[1] ?? 0);
    rows.push(...stripVTControlCharacters(frame).split('\n').slice(0, -1));
  }
  return rows;
}

async function show(traits, pods = [web]) {
  const { screen, text } = capture(traits);
  const clock = createManualClock();
  const report = textReport({ screen, clock, least: 'info', pods });
  pods.forEach(report.status);
  report.line(web.metadata, 'proxy', 'one \x1b[32mgreen\x1b[0m \x1b[2J');
  await clock.advance(1500);
  report.notice(web.metadata, { kind: 'good', text: 'Ready' });
  for (const [status, counted] of [
    ['failure', false],
    ['success', true],
    ['failure', true],
  ]) {
    report.observe({
      type: 'probe',
      pod: web.metadata,
      container: 'proxy',
      kind: 'readiness',
      result: { status },
      counted,
    });
  }
  report.observe({ type: 'pull', pod: web.metadata, container: 'app', progress: { doneBytes: 5e6, totalBytes: 2e7 } });
  report.close();
  expect(clock.pendingTimers()).toBe(0);
  return text();
}

describe("a run's text", () => {
  const LINES = ['  0.0s  web/proxy │ one green \\x1b[2J', '  1.5s  web       ✓ Ready'];

  it('is plain lines in a pipe', async () => {
    expect(await show({})).toBe(`${LINES.join('\n')}\n`);
  });

  it('has one live table under the lines on a terminal', async () => {
    expect(shown(await show({ isTTY: true, columns: 100, rows: 40 }))).toEqual([
      ...LINES,
      '',
      'NAME             STATE                              READY  RESTARTS  READINESS',
      'web              Pending                            1/2',
      '├ proxy sidecar  Running                            yes    2         ·●✗',
      '└ app            Pulling ━━━───────── 25% of 20 MB  no     0',
    ]);
  });

  it('keeps the table within a small terminal', async () => {
    const many = Array.from({ length: 9 }, (_, index) => pod({}, { name: `web-${index}` }));
    const table = shown(await show({ isTTY: true, columns: 30, rows: 12 }, many)).slice(LINES.length);
    expect(table.length).toBeLessThan(12);
    expect(table.at(-1)).toContain('13 more rows');
    expect(Math.max(...table.map(({ length }) => length))).toBeLessThanOrEqual(30);
  });
});
