import { sleep } from '@podwright/contracts';
import { createManualClock } from '@podwright/testing';
import { expect, it } from 'vitest';
import { createTasks } from './tasks';

const start = (container, attempt = 0) => ({ kind: 'start', container, attempt });

/** Tasks that follow the plan again at each change, as a worker has them do. */
function tasksOf(work) {
  const clock = createManualClock();
  const tries = [];
  let planned = [];
  const tasks = createTasks({
    clock,
    async attempt(action, thisTry) {
      tries.push({ ...action, ...thisTry, at: clock.monotonic() });
      await work?.(clock, thisTry);
    },
    onChange: () => tasks.follow(planned),
  });
  async function follow(...actions) {
    tasks.follow((planned = actions));
    await clock.advance(0);
  }
  return { clock, tasks, tries, follow };
}

it('runs actions in different slots together, and begins none twice', async () => {
  const { tries, follow } = tasksOf((clock) => sleep(clock, 100));
  await follow(start('a'));
  await follow(start('a'), start('b'));
  expect(tries.map(({ container }) => container)).toEqual(['a', 'b']);
});

it('cancels an action that is no longer planned, and lets it end before the next in its slot', async () => {
  const { clock, tries, follow } = tasksOf((clock) => sleep(clock, 100));
  await follow(start('a'));
  await follow(start('a', 1));
  expect(tries.map(({ signal }) => signal.aborted)).toEqual([true]);
  await clock.advance(100);
  expect(tries[1]).toMatchObject({ attempt: 1, count: 0, at: 100 });
});

it('tries again what is still planned, after 50 ms doubling to 10 s', async () => {
  const { clock, tries, follow } = tasksOf();
  await follow(start('a'));
  await clock.advance(33_000);
  expect(tries.map(({ at }) => at)).toEqual([0, 50, 150, 350, 750, 1550, 3150, 6350, 12_750, 22_750, 32_750]);
});

it('forgives an action that has not come up for a minute', async () => {
  const { clock, tries, follow } = tasksOf();
  await follow(start('a'));
  await clock.advance(1000);
  await follow();
  await clock.advance(60_000);
  await follow(start('a'));
  expect(tries.at(-1)).toMatchObject({ count: 0, at: 61_000 });
});

it('shows a waiting between tries, and drops it with the action', async () => {
  const { tasks, follow } = tasksOf((_, { setWaiting }) => setWaiting({ reason: 'ErrImagePull' }));
  await follow(start('a'));
  expect(tasks.underWay()).toMatchObject([{ waiting: { reason: 'ErrImagePull' } }]);
  await follow();
  expect(tasks.underWay()).toEqual([]);
});

it('stops only when every action has ended', async () => {
  const { clock, tasks, tries, follow } = tasksOf((clock) => sleep(clock, 100));
  await follow(start('a'));
  const stopped = tasks.stop().then(clock.monotonic);
  await clock.advance(100);
  expect([await stopped, tries[0].signal.aborted]).toEqual([100, true]);
});
