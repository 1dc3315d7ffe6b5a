// The pod setup alone, on real mounts, where a test can put things that no pod's spec could.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { silentLog, systemClock } from '@podwright/contracts';
import { createPodSetup } from '@podwright/pod-setup';
import { container, pod } from '@podwright/testing';
import { expect, it, onTestFinished } from 'vitest';
import { LAB } from '../kit/lab';

const { signal } = new AbortController();
const mountsUnder = (folder) =>
  readFileSync('/proc/self/mountinfo', 'utf8')
    .split('\n')
    .filter((line) => line.includes(folder));

function start(emptyDir = {}, mount = {}) {
  // The space is escaped in the mount table, and must stay one word on its way to `mount`.
  const base = mkdtempSync(`${LAB}/setup-`);
  const context = { clock: systemClock, log: silentLog, signal, volumeKinds: {}, recordEvent() {} };
  const runtime = { capabilities: { mounts: true } };
  const create = () =>
    createPodSetup({ ...context, node: { name: 'n', ips: [] }, runtime }, { rootDirectory: `${base}/it's root` });
  const app = container('app', { volumeMounts: [{ name: 'v', mountPath: '/v', ...mount }] });
  const web = pod({ containers: [app], volumes: [{ name: 'v', emptyDir }] }, { uid: 'u1' });
  async function mounted(setup = create()) {
    await setup.prepare(web, signal);
    const sandbox = await setup.sandboxConfig(web, 0);
    return (await setup.containerConfig({ pod: web, container: app, sandbox, podIps: [], attempt: 0, signal }))
      .mounts[0].hostPath;
  }
  const volume = `${base}/it's root/pods/u1/volumes/kubernetes.io~empty-dir/v`;
  return { base, volume, create, mounted, remove: () => create().remove('u1', signal) };
}

it('keeps a tmpfs across restarts, and mounts it again after a reboot', async () => {
  const { base, mounted, remove } = start({ medium: 'Memory', sizeLimit: '1Mi' });
  const folder = await mounted();
  writeFileSync(`${folder}/note`, '');
  expect(readdirSync(await mounted())).toEqual(['note']);
  execFileSync('umount', [folder]);
  await mounted();
  expect(mountsUnder(base)).toEqual([expect.stringMatching(/tmpfs .*size=1024k/)]);
  await remove();
  expect([mountsUnder(base), existsSync(folder)]).toEqual([[], false]);
});

it("removes a pod around someone's data that is mounted in it, and leaves that data's own mounts", async () => {
  const { base, mounted, remove } = start();
  const folder = await mounted();
  mkdirSync(`${base}/data/disk`, { recursive: true });
  execFileSync('mount', ['-t', 'tmpfs', 'tmpfs', `${base}/data/disk`]);
  onTestFinished(() => void execFileSync('umount', [`${base}/data/disk`]));
  for (const file of ['kept', 'disk/kept']) writeFileSync(`${base}/data/${file}`, '');
  mkdirSync(`${folder}/in`);
  execFileSync('mount', ['--rbind', `${base}/data`, `${folder}/in`]);
  await remove();
  expect(readdirSync(`${base}/data`, { recursive: true }).sort()).toEqual(['disk', 'disk/kept', 'kept']);
  expect([existsSync(folder), mountsUnder(base).length]).toEqual([false, 1]);
});

it('removes folders that are nested deeper than any path can name', async () => {
  const { mounted, remove } = start();
  const folder = await mounted();
  execFileSync('mkdir', ['-p', `${'d'.repeat(200)}/`.repeat(40)], { cwd: folder });
  await remove();
  expect(existsSync(folder)).toBe(false);
});

it('never mounts what is outside while the subPath is swapped for a link, over and over', async () => {
  const { base, volume, create, mounted, remove } = start({}, { subPath: 'a/b' });
  const setup = create();
  await mounted(setup);
  mkdirSync(`${base}/outside/b`, { recursive: true });
  writeFileSync(`${base}/outside/b/private`, '');
  const swap = `for (let n = 0; ; n++) {
    try { fs.symlinkSync(process.argv[1], 'a'); } catch {}
    for (const end = performance.now() + Math.random() / 2; performance.now() < end; );
    try { fs.renameSync('a', 'link-' + n); } catch {}
    try { fs.mkdirSync('a/b', { recursive: true }); } catch {}
    for (const end = performance.now() + Math.random() * 2; performance.now() < end; );
    try { fs.renameSync('a', 'real-' + n); } catch {}
    if (n === 0) console.log();
  }`;
  const swapper = spawn(process.execPath, ['-e', swap, `${base}/outside`], { cwd: volume, timeout: 60_000 });
  onTestFinished(() => void swapper.kill());
  await once(swapper.stdout, 'data');

  const seen = { pinned: 0, refused: 0 };
  for (let tries = 0; seen.pinned < 30 || seen.refused < 30; tries++) {
    expect(tries).toBeLessThan(5000);
    const pin = await mounted(setup).catch(() => undefined);
    seen[pin ? 'pinned' : 'refused']++;
    if (pin) expect(readdirSync(pin)).toEqual([]);
  }
  swapper.kill();
  await once(swapper, 'exit');
  await remove();
  expect([readdirSync(`${base}/outside`, { recursive: true }).sort(), mountsUnder(base)]).toEqual([
    ['b', 'b/private'],
    [],
  ]);
});
