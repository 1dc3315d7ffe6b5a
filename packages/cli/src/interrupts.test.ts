import { createManualClock } from '@podwright/testing';
import { expect, it } from 'vitest';
import { interrupts } from './interrupts';

it.each([
  ['an echo, if asked to', true, 199, 'SIGTERM', ['SIGHUP']],
  ['no later signal', true, 200, 'SIGTERM', ['SIGHUP', 'SIGTERM']],
  ['no echo otherwise', false, 0, 'SIGTERM', ['SIGHUP', 'SIGTERM']],
  ['SIGHUP once a stop has begun', false, 1000, 'SIGHUP', ['SIGHUP']],
  ['SIGPIPE once a stop has begun', false, 1000, 'SIGPIPE', ['SIGHUP']],
])('ignores %s', async (_, ignoreEcho, afterMs, second, expected) => {
  const clock = createManualClock();
  let send;
  const next = interrupts({ clock, onInterrupt: (callback) => (send = callback) }, { ignoreEcho });
  const taken = [];
  for (let count = 0; count < 2; count++) void next((cause) => taken.push(cause));
  send('SIGHUP');
  await clock.advance(afterMs);
  send(second);
  expect(taken).toEqual(expected);
});
