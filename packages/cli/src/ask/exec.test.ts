import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { sh, workspace } from '../command.test-kit';

/** The pod shares this host's network, so the test's own server stands for one of its ports. */
async function running() {
  const server = createServer({ allowHalfOpen: true }, (socket) => socket.on('error', () => {}).pipe(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address();
  const labels = { app: 'web' };
  const app = sh('app', 'exec sleep 600', {
    env: [{ name: 'WHO', value: 'web' }],
    ports: [{ name: 'echo', containerPort: port }],
  });
  const template = { metadata: { labels }, spec: { initContainers: [sh('init', 'true')], containers: [app] } };
  const space = workspace();
  const file = space.file(
    'web.yaml',
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'web' },
      spec: { selector: { matchLabels: labels }, template },
    },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'front' },
      spec: { selector: labels, ports: [{ port: 80, targetPort: 'echo' }] },
    },
  );
  const run = space.start('run', '--runtime', 'process', '--root-dir', space.folder, file);
  await run.says('✓ Ready');
  return { ...space, run, port };
}

describe('podwright exec', () => {
  it('gives both outputs and the status, by the name of a pod, a workload or a Service', async () => {
    const { podwright } = await running();
    for (const target of ['web', 'deploy/web', 'svc/front']) {
      const result = await podwright('exec', target, '--', 'sh', '-c', 'printf "\\033$WHO"; echo oops >&2; exit 5');
      expect(result).toEqual({ code: 5, out: '\x1bweb', err: 'oops\n' });
    }
  });

  it('passes its input to the end, and minds no command that leaves it unread', async () => {
    const { start, stdin } = await running();
    for (const [command, out] of [
      [['wc', '-c'], /^ *3000000\n$/],
      [['true'], /^$/],
    ]) {
      stdin.text = 'x'.repeat(3e6);
      const exec = start('exec', '-i', 'web', '--', ...command);
      expect([await exec.exited, exec.out(), exec.err()]).toEqual([0, expect.stringMatching(out), '']);
    }
  });

  it('says what cannot be reached', async () => {
    const { podwright } = await running();
    expect(await podwright('exec', 'web', '-c', 'init', '--', 'true')).toMatchObject({
      code: 1,
      err: expect.stringContaining('init of pod web is not running'),
    });
    expect((await podwright('exec', 'sts/web', '--', 'true')).err).toContain('No pod belongs to a StatefulSet web');
  });
});

describe('podwright port-forward', () => {
  it("leads to a Service's target port until the pod is gone", async () => {
    const { start, run, port } = await running();
    const forward = start('port-forward', 'svc/front', ':80');
    await forward.says(`-> ${port}`);
    const open = () =>
      connect({ host: '127.0.0.1', port: Number(/:(\d+)/.exec(forward.out())[1]), allowHalfOpen: true });
    const payload = 'x'.repeat(2e6);
    expect((await text(open().end(payload))) === payload).toBe(true);
    run.interrupt();
    await run.exited;
    await text(open().end());
    expect([await forward.exited, forward.err()]).toEqual([1, 'error: Lost the pod web.\n']);
  });

  it('refuses what is not a port', async () => {
    const { podwright } = await running();
    for (const words of [
      ['web', 'nope'],
      ['web', '1:2:3'],
      ['web', '70000'],
      ['svc/front', '81'],
    ]) {
      expect(await podwright('port-forward', ...words)).toMatchObject({
        code: 2,
        err: expect.stringContaining('is not [LOCAL:]REMOTE'),
      });
    }
  });
});
