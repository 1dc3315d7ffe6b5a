import assert from 'node:assert/strict';
import { readFile, rename } from 'node:fs/promises';
import type { RuntimeFixture } from './fixture';
import { hasShell, rejectsWith, textOf, UNKNOWN_ID, type Check } from './check-context';

const hasLogs = ({ runtime }: RuntimeFixture): boolean => 'logs' in runtime;
const hasExec = ({ runtime }: RuntimeFixture): boolean => 'exec' in runtime;
const AT_ONCE = { code: 0, afterMs: 0 };

export const outputChecks: Check[] = [
  {
    name: 'has all of the output, by stream and as written, when an exit is first shown',
    applies: hasLogs,
    async run({ start, exited, logs }) {
      const stdout = `one\n\n  two é \n${'x'.repeat(40_000)}\nlast\n`;
      const id = await start({ stdout, stderr: 'oops\n', exit: AT_ONCE });
      await exited(id);
      const entries = await logs(id);
      assert.equal(textOf(entries, 'stdout'), stdout);
      assert.equal(textOf(entries, 'stderr'), 'oops\n');
      for (const { timestamp } of entries) assert.match(timestamp, /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/);
      await rejectsWith('not-found', logs(UNKNOWN_ID));
    },
  },
  {
    name: 'reads the last lines of a log, or those since a time',
    applies: hasLogs,
    async run({ start, exited, logs }) {
      const id = await start({ stdout: 'a\nb\nc\n', exit: AT_ONCE });
      const { createdAt, exit } = await exited(id);
      assert.equal(textOf(await logs(id, { tail: 2 })), 'b\nc\n');
      assert.equal(textOf(await logs(id, { tail: 0 })), '');
      assert.equal(textOf(await logs(id, { tail: 9 })), 'a\nb\nc\n');
      assert.equal(textOf(await logs(id, { since: createdAt - 2000 })), 'a\nb\nc\n');
      assert.equal(textOf(await logs(id, { since: exit!.finishedAt + 60_000 })), '');
    },
  },
  {
    name: 'follows a log until the exit',
    applies: hasLogs,
    async run({ start, logs, until, instance }) {
      const began = performance.now();
      const id = await start({ stdout: 'hello\n', exit: { code: 0, afterMs: 700 } });
      assert.equal(textOf(await logs(id, { follow: true })), 'hello\n');
      assert.ok(performance.now() - began >= 650, 'The log ended while the container ran');
      await until('the exit', async () => (await instance(id)).exit);
      assert.equal(textOf(await logs(id, { follow: true })), 'hello\n');
    },
  },
  {
    name: 'stops following a log when the signal aborts',
    applies: hasLogs,
    async run({ serve, logs, instance }) {
      const id = await serve();
      await Promise.allSettled([logs(id, { follow: true, signal: AbortSignal.timeout(200) })]);
      assert.equal((await instance(id)).state, 'running');
    },
  },
  {
    name: 'writes to a new log file after a rotation, and a follower misses nothing',
    applies: (fixture) => hasShell(fixture) && hasLogs(fixture) && 'reopenLog' in fixture.runtime,
    async run({ runtime, signal, start, instance, until }) {
      const id = await start(['sh', '-c', 'trap "echo after; exit" TERM; echo before; sleep 600 & wait']);
      const { logFile } = await instance(id);
      assert.ok(logFile, 'A runtime that reopens logs must name the file');
      let text = '';
      for await (const { data } of runtime.logs!(id, { follow: true, signal })) {
        text += data.toString();
        if (text !== 'before\n') continue;
        await rename(logFile, `${logFile}.rotated`);
        await runtime.reopenLog!(id, signal);
        await runtime.stopContainer(id, { graceMs: 20_000, signal });
      }
      assert.equal(text, 'before\nafter\n');
      await until('the new file', async () => (await readFile(logFile, 'utf8')).includes('after'));
    },
  },
  {
    name: "gives an exec's exit code, and its standard output before its standard error",
    applies: hasExec,
    async run({ runtime, signal, start, command }) {
      const id = await start({});
      const failing = command({ stdout: 'out\n', stderr: 'err\n', exit: { code: 3, afterMs: 0 } });
      assert.deepEqual(await runtime.exec!(id, failing, { signal }), { exitCode: 3, output: 'out\nerr\n' });
      const wordy = command({ stdout: 'x'.repeat(20_000), exit: AT_ONCE });
      const { exitCode, output } = await runtime.exec!(id, wordy, { timeoutMs: 30_000, signal });
      assert.equal(exitCode, 0);
      assert.ok(output.startsWith('x'.repeat(10_240)), 'The output was cut below 10 KiB');
      await rejectsWith('not-found', runtime.exec!(UNKNOWN_ID, failing, { signal }));
    },
  },
  {
    name: 'rejects an exec that times out or is aborted, and the container runs on',
    applies: hasExec,
    async run({ runtime, signal, start, command, instance }) {
      const id = await start({});
      await rejectsWith('timeout', runtime.exec!(id, command({}), { timeoutMs: 300, signal }));
      await assert.rejects(runtime.exec!(id, command({}), { signal: AbortSignal.timeout(300) }));
      assert.equal((await instance(id)).state, 'running');
    },
  },
  {
    name: 'kills an exec that times out',
    applies: (fixture) => hasShell(fixture) && fixture.runtime.capabilities.killsTimedOutExec,
    async run({ runtime, signal, start, directory, until }) {
      const id = await start({});
      const file = `${runtime.capabilities.mounts ? '/tmp' : directory}/pid`;
      const exec = (script: string, timeoutMs?: number): ReturnType<NonNullable<typeof runtime.exec>> =>
        runtime.exec!(id, ['sh', '-c', script], { timeoutMs, signal });
      await until('an exec that got as far as running', async () => {
        await rejectsWith('timeout', exec(`echo $$ >${file}; exec sleep 600`, 1500));
        return (await exec(`test -s ${file}`)).exitCode === 0;
      });
      await until('its death', async () => (await exec(`kill -0 $(cat ${file})`)).exitCode !== 0);
    },
  },
];
