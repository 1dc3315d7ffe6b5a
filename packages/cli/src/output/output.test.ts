import { PassThrough } from 'node:stream';
import { createManualClock } from '@podwright/testing';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { capture } from '../command.test-kit';
import { agentLog } from './agent-log';
import { drawTable, formatAge, widthOf, wrap } from './layout';
import { withoutColors } from './log-colors';
import { createScreen, safeJson, textOf, toned } from './screen';

const SEEDED = { seed: 1, numRuns: 200 };
const HOSTILE = '\x1b]0;title\x07\x1b[2J\r\x9b1A\u202e';
// eslint-disable-next-line no-control-regex
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]/;

describe('a screen', () => {
  it('shows escape sequences as text, in lines and in JSON', () => {
    const { screen, text } = capture();
    screen.print([HOSTILE, toned('red', HOSTILE)]);
    screen.printJson({ line: HOSTILE });
    expect(text()).not.toMatch(CONTROL);
    expect(text()).toContain('\\x1b[2J');
    expect(JSON.parse(safeJson(HOSTILE))).toBe(HOSTILE);
  });

  it.each([
    [true, {}, true],
    [true, { NO_COLOR: '1' }, false],
    [true, { TERM: 'dumb' }, false],
    [false, {}, false],
    [false, { FORCE_COLOR: '1' }, true],
  ])('with terminal %s and %o has colour: %s', (isTTY, env, colored) => {
    expect(capture({ isTTY }, env).screen.render([toned('red', 'x')])).toBe(colored ? '\x1b[31mx\x1b[0m' : 'x');
  });
});

describe('layout', () => {
  const columns = [
    { title: 'NAME', cell: (row) => [row[0]], shrinksTo: 6 },
    { title: 'STATE', cell: (row) => [row[1]] },
    { title: 'IP', cell: (row) => [row[2]], shrinksTo: 0 },
  ];
  const draw = (width) =>
    drawTable(columns, [['a-long-name', 'Running', '10.0.0.1']], width).map((line) => line.map(textOf).join(''));

  it('gives up columns from the right, and then shortens names', () => {
    expect(draw(Infinity)).toEqual(['NAME         STATE    IP', 'a-long-name  Running  10.0.0.1']);
    expect(draw(22)).toEqual(['NAME         STATE', 'a-long-name  Running']);
    expect(draw(16)).toEqual(['NAME     STATE', 'a-long…  Running']);
  });

  it('never draws past the width', () => {
    const cell = fc.string({ unit: 'binary' });
    const fits = (rows, width) => drawTable(columns, rows, width).every((line) => widthOf(line) <= width);
    fc.assert(fc.property(fc.array(fc.tuple(cell, cell, cell)), fc.integer({ min: 1, max: 80 }), fits), SEEDED);
  });

  it('wraps without losing a character', () => {
    const check = (text, width) => {
      const lines = wrap(text, width);
      expect(lines.join('').replaceAll(' ', '')).toBe(text.replaceAll(' ', ''));
      expect(Math.max(...lines.map(({ length }) => length))).toBeLessThanOrEqual(width);
    };
    fc.assert(fc.property(fc.string({ maxLength: 80, size: 'max' }), fc.integer({ min: 1, max: 30 }), check), SEEDED);
    expect(wrap('its liveness probe failed', 12)).toEqual(['its liveness', 'probe failed']);
  });

  it('writes ages as kubectl does', () => {
    expect([-5, 119, 200, 3600, 86_400, 400_000].map((s) => formatAge(s * 1000))).toEqual([
      '0s',
      '119s',
      '3m20s',
      '60m',
      '24h',
      '4d',
    ]);
  });
});

describe('log lines', () => {
  it('lose their colours, and nothing else', () => {
    expect(withoutColors('\x1b[1;32mok\x1b[0m \x1b[2J')).toBe('ok \x1b[2J');
  });
});

describe("the agent's log", () => {
  function logged(options) {
    const { screen, text } = capture();
    const log = agentLog(screen, { clock: createManualClock(), verbosity: 2, format: 'text', ...options });
    log.debug('Detail');
    log.warn('Slow\nINFO forged', { pod: 'web', why: 'no answer', none: undefined });
    return text();
  }

  it('has one line for an entry, and detail only from -v 4', () => {
    expect(logged({})).toBe('2030-01-01T00:00:00.000Z WARN  Slow\\nINFO forged pod=web why="no answer"\n');
    expect(logged({ verbosity: 4 })).toContain('DEBUG Detail');
  });

  it('holds a bounded backlog for a reader that has stopped, and then says how much it dropped', async () => {
    const pipe = new PassThrough();
    const log = agentLog(createScreen(pipe), { clock: createManualClock(), verbosity: 0, format: 'json' });
    for (let count = 0; count < 100; count++) log.info('x'.repeat(100_000));
    expect(pipe.writableLength).toBeLessThan(4.2 * 2 ** 20);
    let text = '';
    pipe.on('data', (bytes) => (text += bytes));
    await vi.waitUntil(() => text.includes('Dropped'), 20_000);
    const entries = text
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(entries.pop().count + entries.length).toBe(100);
  });

  it('can be JSON', () => {
    expect(JSON.parse(logged({ format: 'json' }))).toMatchObject({ level: 'warn', pod: 'web' });
  });
});
