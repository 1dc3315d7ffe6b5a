import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createAgent } from '@podwright/agent';
import { createManualClock, memoryCheckpoints, memoryRuntime, memorySetup, testHost } from '@podwright/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { podYaml } from '../read.test-kit';
import { staticPods } from './plugin';

function machine() {
  const root = mkdtempSync(join(tmpdir(), 'static-pods-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const clock = createManualClock();
  const [runtime, checkpoints] = [memoryRuntime({ clock }), memoryCheckpoints()];
  const running = () => runtime.containers().filter(({ instance }) => instance.state === 'running');
  return {
    root,
    runtime,
    clock,
    ids: () => running().map(({ instance }) => instance.id),
    async start(path: string, store = checkpoints) {
      // With no re-scan to fall back on, only a watch can find a change.
      const plugins = [runtime, store, memorySetup(), staticPods({ path, rescanMs: 1e9 })];
      const agent = createAgent({ plugins, clock, node: { name: 'edge', ips: ['127.0.0.1'] } });
      onTestFinished(() => agent.stop());
      await agent.start();
      return agent;
    },
    runs: (...names: string[]) =>
      vi.waitFor(
        async () => {
          await clock.advance(500);
          expect(running().map(({ config }) => config.sandbox.pod.name)).toEqual(names);
        },
        { timeout: 20_000, interval: 5 },
      ),
  };
}

it('follows a folder that is made later, passes over leftovers, and sees the folder replaced', async () => {
  const { root, start, runs } = machine();
  const folder = join(root, 'etc', 'manifests');
  await start(folder);
  mkdirSync(folder, { recursive: true });
  for (const name of ['.web.yaml.swp', 'web.yaml~', '#web.yaml#', 'web.yaml.bak', '4913']) {
    writeFileSync(join(folder, name), podYaml('', '', 'leftover'));
  }
  writeFileSync(join(folder, 'web.yaml'), podYaml());
  await runs('web-edge');
  renameSync(folder, join(root, 'old'));
  mkdirSync(folder);
  writeFileSync(join(folder, 'db.manifest'), podYaml('', '', 'db'));
  await runs('db-edge');
});

it('lists the pods that it would feed, without being started', async () => {
  const { root } = machine();
  writeFileSync(join(root, 'broken.yaml'), 'spec: [');
  writeFileSync(join(root, 'web.yaml'), podYaml());
  writeFileSync(join(root, 'web2.yaml'), podYaml('args: [second]'));
  const host = testHost();
  onTestFinished(() => host.stop());
  const [source] = staticPods({ path: root }).sources;
  const listed = await source.list(host, host.signal);
  expect(listed.map(({ metadata }) => metadata.name)).toEqual(['web-node-1']);
  const feed = { replace: vi.fn() };
  await source.start(feed, host);
  expect(feed.replace).toHaveBeenCalledWith(listed);
});

it('follows one file through atomic saves', async () => {
  const { root, start, runs } = machine();
  const file = join(root, 'pod.yaml');
  await start(file);
  for (const name of ['a', 'b']) {
    writeFileSync(join(root, 'next'), podYaml('', '', name));
    renameSync(join(root, 'next'), file);
    await runs(`${name}-edge`);
  }
  rmSync(file);
  await runs();
});

it('leaves a pod running when the agent starts while its file is broken, and when the file is mended', async () => {
  const { root, clock, start, runs, ids } = machine();
  writeFileSync(join(root, 'web.yaml'), podYaml());
  const first = await start(root);
  await runs('web-edge');
  const before = ids();
  await first.stop();

  writeFileSync(join(root, 'web.yaml'), 'spec: [');
  await start(root);
  await clock.advance(120_000);
  expect(ids()).toEqual(before);

  writeFileSync(join(root, 'web.yaml'), podYaml());
  writeFileSync(join(root, 'zoo.yaml'), podYaml('', '', 'zoo'));
  await runs('web-edge', 'zoo-edge');
  expect(ids()[0]).toBe(before[0]);
});

it('stops no pod that a broken file may stand for, even with no checkpoint, until the file is gone', async () => {
  const { root, clock, start, runs } = machine();
  writeFileSync(join(root, 'web.yaml'), podYaml());
  const first = await start(root);
  await runs('web-edge');
  await first.stop();

  writeFileSync(join(root, 'web.yaml'), podYaml('fieldOfALaterVersion: 1'));
  writeFileSync(join(root, 'zoo.yaml'), podYaml('', '', 'zoo'));
  await start(root, memoryCheckpoints());
  await clock.advance(120_000);
  await runs('web-edge', 'zoo-edge');
  rmSync(join(root, 'web.yaml'));
  await runs('zoo-edge');
});

it('does not revive a pod whose file was removed while the machine was down', async () => {
  const { root, clock, runtime, start, runs, ids } = machine();
  writeFileSync(join(root, 'web.yaml'), podYaml());
  const first = await start(root);
  await runs('web-edge');
  await first.stop();

  runtime.containers()[0]!.exit(137);
  rmSync(join(root, 'web.yaml'));
  await start(root);
  await clock.advance(100);
  expect(ids()).toEqual([]);
});
