import { chmodSync, mkdirSync, mkdtempSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { manifest, sh, workspace } from '../command.test-kit';
import { widthOf } from '../output/layout';
import { textOf } from '../output/screen';
import { drawExplanation } from './draw-explanation';

const STAY = 'exec sleep 600';

async function running(space, name, containers, metadata = {}) {
  const file = space.file(`${name}.yaml`, manifest(name, { containers }, metadata));
  // These runs share a process, which is what a run's folder is named after.
  const state = mkdtempSync(join(space.folder, 'state-'));
  const command = space.start('run', '--runtime', 'process', '--root-dir', state, file);
  await command.says('✓ Ready');
  return command;
}

describe('get, logs and explain', () => {
  it('ask every run, in every namespace unless told which', async () => {
    const space = workspace();
    await running(space, 'web', [sh('app', STAY), sh('proxy', STAY)]);
    await running(space, 'cart', [sh('app', STAY)], { namespace: 'shop' });
    expect((await space.podwright('get', 'pods')).out).toMatch(
      /^NAMESPACE +NAME +READY +STATUS +RESTARTS +AGE +IP +FROM\ndefault +web +2\/2 +Running +0 .*run-\d+\nshop +cart +1\/1 /,
    );
    expect(JSON.parse((await space.podwright('get', '-n', 'shop', '-o', 'json')).out).items).toMatchObject([
      { metadata: { name: 'cart' } },
    ]);
    expect((await space.podwright('get', '--names')).out).toBe('web\nshop/cart\n');
    expect(JSON.parse((await space.podwright('explain', 'shop/cart', '-o', 'json')).out)).toMatchObject({
      ready: true,
    });
    expect(await space.podwright('logs', 'wbe')).toMatchObject({
      code: 1,
      err: 'error: No pod is called wbe. Pods here: web, shop/cart.\n',
    });
    expect((await space.podwright('logs', 'web', '-c', 'db')).err).toContain('It has: app, proxy.');

    await running(space, 'web', [sh('app', STAY)]);
    expect(await space.podwright('logs', 'web')).toMatchObject({
      code: 2,
      err: expect.stringContaining('--from run-'),
    });
  });

  it("read an instance's log, and the one before", async () => {
    const space = workspace();
    const script = `if mkdir ${space.folder}/once 2>/dev/null; then echo crash; exit 7; fi; printf 'a\\n\\033[2Jb\\n'; ${STAY}`;
    const run = await running(space, 'web', [sh('app', script)]);
    await run.says('[2Jb');
    expect((await space.podwright('logs', 'web')).out).toBe('a\n\\x1b[2Jb\n');
    expect((await space.podwright('logs', 'web', '--previous')).out).toBe('crash\n');
    expect(JSON.parse((await space.podwright('logs', 'web', '--tail', '1', '-o', 'json')).out)).toMatchObject({
      line: '\x1b[2Jb',
      stream: 'stdout',
    });
    expect((await space.podwright('explain', 'web')).out.split('\n')[1]).toMatch(/app restarted .* 7/);

    const following = space.start('logs', 'web', '-f');
    await following.says('[2Jb');
    run.interrupt();
    expect(await following.exited).toBe(0);
  });

  it('use a socket that only its owner can open, and that outlives a bad request', async () => {
    const space = workspace();
    await running(space, 'web', [sh('app', STAY)]);
    const folder = join(space.folder, 'sockets');
    const socket = join(folder, readdirSync(folder)[0]);
    expect([folder, socket].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
    for (const request of ['{\n', 'null\n', 'x'.repeat(5_000_000)]) {
      const connection = connect(socket);
      connection.write(request);
      expect(JSON.parse(await once(connection, 'data'))).toHaveProperty('error.code');
      connection.destroy();
    }
    expect((await space.podwright('get')).code).toBe(0);
  });

  it('say when nothing answers', async () => {
    expect(await workspace().podwright('get')).toMatchObject({
      code: 1,
      err: expect.stringContaining('No podwright run or agent'),
    });
  });

  it.each([
    ['that others can open', (path) => (mkdirSync(path), chmodSync(path, 0o777))],
    ['that is a link', (path) => (mkdirSync(`${path}-real`, 0o700), symlinkSync(`${path}-real`, path))],
  ])('do not trust a folder %s', async (_, make) => {
    const { folder, podwright } = workspace();
    make(join(folder, 'sockets'));
    expect((await podwright('get')).err).toContain('mode 0700');
  });
});

describe("an explanation's drawing", () => {
  const result = (status, durationMs, output = '') => ({ status, durationMs, output, counted: true });
  const explanation = {
    pod: { namespace: 'default', name: 'web' },
    at: 200_000,
    phase: 'Running',
    ready: false,
    summary: 'app restarted 12 s ago: its liveness probe GET /healthz timed out after 1 s, 3 times in a row',
    omitted: 0,
    timeline: [
      { at: 0, kind: 'start', container: 'app', text: 'started', warning: false, count: 1 },
      {
        at: 187_500,
        kind: 'probe',
        container: 'app',
        text: 'liveness probe failed: no answer',
        warning: true,
        count: 3,
      },
      { at: 188_000, kind: 'readiness', text: 'not Ready', warning: true, count: 1 },
    ],
    probes: [
      {
        container: 'app',
        kind: 'liveness',
        action: 'GET /healthz',
        periodMs: 2000,
        results: [result('success', 3), result('failure', 1000, 'no answer')],
      },
    ],
  };

  it('has the verdict, the timeline and the probes', () => {
    expect(drawExplanation(explanation, 80).map((line) => line.map(textOf).join(''))).toEqual([
      'default/web  Running, not Ready',
      'app restarted 12 s ago: its liveness probe GET /healthz timed out after 1 s, 3',
      'times in a row',
      '',
      '3m20s ago ▸ app  started',
      '12.5s ago ! app  liveness probe failed: no answer (×3)',
      '12.0s ago ○ pod  not Ready',
      '',
      'PROBE         RECENT  TOOK    CHECK                  LAST FAULT',
      'app liveness  ●✗      3ms 1s  GET /healthz every 2s  no answer',
    ]);
  });

  it('shows the fault of a warm-up attempt only while it is the latest', () => {
    const warmUp = { ...result('failure', 1, 'not listening'), counted: false };
    const lastRow = (...results) =>
      drawExplanation({ ...explanation, probes: [{ ...explanation.probes[0], results }] }, 100)
        .at(-1)
        .map(textOf)
        .join('');
    expect(lastRow(warmUp)).toContain('not listening');
    expect(lastRow(warmUp, result('success', 1))).not.toContain('not listening');
  });

  it.each([10, 20, 40, 60])('fits %i columns', (width) => {
    expect(Math.max(...drawExplanation(explanation, width).map(widthOf))).toBeLessThanOrEqual(width);
  });
});
