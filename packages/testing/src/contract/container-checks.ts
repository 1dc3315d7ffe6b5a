import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { rejectsWith, type Check } from './check-context';

const KILLED = 137;
/** Longer than a check may take, so that waiting it out fails. */
const LONG_GRACE_MS = 300_000;

export const containerChecks: Check[] = [
  {
    name: 'shows a container as created and then as running, with what it was given',
    async run({ runtime, signal, sandbox, create, instance }) {
      const sandboxId = await sandbox();
      const given = { name: 'web', attempt: 3, hash: '8e45cbd0', gracePeriodSeconds: 7 };
      const id = await create({}, given);
      const created = await instance(id);
      assert.deepEqual(created, { ...created, ...given, sandboxId, state: 'created' });
      assert.deepEqual([created.startedAt, created.exit], [undefined, undefined]);
      assert.ok(created.image, 'It has no image');

      await runtime.startContainer(id, signal);
      const running = await instance(id);
      assert.deepEqual([running.state, running.exit], ['running', undefined]);
      assert.ok(Math.abs(running.startedAt! - Date.now()) < 120_000, 'startedAt is not in ms since the epoch');
      assert.ok(running.startedAt! >= running.createdAt, 'It started before it was created');
      assert.equal(created.state, 'created', 'What was listed earlier has been changed');
    },
  },
  {
    name: 'reports an exit with details that are final',
    async run({ start, exited, instance }) {
      for (const code of [0, 42]) {
        const id = await start({ exit: { code, afterMs: 100 } }, { attempt: code });
        const first = await exited(id);
        assert.equal(first.exit?.code, code);
        assert.ok(first.exit.finishedAt >= first.startedAt!, 'It finished before it started');
        await delay(200);
        assert.deepEqual(await instance(id), first);
      }
    },
  },
  {
    name: 'refuses a second instance of the same name and attempt until the first is removed',
    async run({ runtime, signal, create }) {
      const id = await create({});
      await rejectsWith('conflict', create({}));
      await runtime.removeContainer(id, signal);
      assert.notEqual(await create({}), id);
    },
  },
  {
    name: 'rejects a command that cannot be run, and shows it as exited',
    async run({ runtime, fixture, signal, create, instance }) {
      const id = await create(fixture.unrunnable ?? ['/no/such/program']);
      await assert.rejects(runtime.startContainer(id, signal), { name: 'PodwrightError' });
      const { state, exit } = await instance(id);
      assert.equal(state, 'exited');
      assert.ok(exit?.code, 'Its exit code is 0');
    },
  },
  {
    name: 'stops with SIGTERM, and resolves once the container has exited',
    async run({ runtime, signal, serve, instance }) {
      const id = await serve(7);
      await runtime.stopContainer(id, { graceMs: LONG_GRACE_MS, signal });
      assert.equal((await instance(id)).exit?.code, 7);
      await runtime.stopContainer(id, { graceMs: LONG_GRACE_MS, signal });
    },
  },
  {
    name: 'kills after the grace, and not before',
    async run({ runtime, signal, serve, instance }) {
      const id = await serve('ignore');
      const began = performance.now();
      await runtime.stopContainer(id, { graceMs: 1200, signal });
      assert.ok(performance.now() - began >= 1150, 'It was killed before its grace had passed');
      assert.equal((await instance(id)).exit?.code, KILLED);
    },
  },
  {
    name: 'sends SIGKILL alone when there is no grace',
    async run({ runtime, signal, serve, instance }) {
      const id = await serve(7);
      await runtime.stopContainer(id, { graceMs: 0, signal });
      assert.equal((await instance(id)).exit?.code, KILLED);
    },
  },
  {
    name: 'lets a second stop cut the first short',
    async run({ runtime, signal, serve, instance }) {
      const id = await serve('ignore');
      await Promise.all([
        runtime.stopContainer(id, { graceMs: LONG_GRACE_MS, signal }),
        delay(100).then(() => runtime.stopContainer(id, { graceMs: 100, signal })),
      ]);
      assert.equal((await instance(id)).exit?.code, KILLED);
    },
  },
  {
    name: 'rejects a call whose signal aborts',
    async run({ runtime, serve }) {
      const id = await serve('ignore');
      await assert.rejects(runtime.stopContainer(id, { graceMs: LONG_GRACE_MS, signal: AbortSignal.timeout(100) }));
      await assert.rejects(runtime.list({ signal: AbortSignal.abort() }));
    },
  },
  {
    name: 'removes a container that runs, in calls that overlap, and leaves its neighbour',
    async run({ runtime, signal, start, observe }) {
      const doomed = await start({ onTerm: 'ignore' });
      const neighbour = await start({}, { name: 'neighbour' });
      const removeAndLook = async (): Promise<void> => {
        await runtime.removeContainer(doomed, signal);
        const left = (await observe())?.instances.map(({ id, state }) => [id, state]);
        assert.deepEqual(left, [[neighbour, 'running']]);
      };
      await Promise.all([removeAndLook(), removeAndLook()]);
    },
  },
  {
    name: 'tells of an exit once a list would show it, and of nothing after its signal aborts',
    applies: ({ runtime }) => 'watch' in runtime,
    async run({ runtime, signal, pod, start, observe, until }) {
      let lateHints = 0;
      const ended = new AbortController();
      runtime.watch!(() => (lateHints += Number(ended.signal.aborted)), ended.signal);
      ended.abort();

      // Only a hint leads to a look, as in an agent.
      let shown = false;
      runtime.watch!((uid = pod.uid) => {
        if (uid !== pod.uid) return;
        observe().then(
          (observed) => (shown ||= observed?.instances[0]?.exit?.code === 3),
          () => {},
        );
      }, signal);
      await start({ exit: { code: 3, afterMs: 500 } });
      await until('a hint after which the exit is listed', () => shown);
      assert.equal(lateHints, 0);
    },
  },
];
