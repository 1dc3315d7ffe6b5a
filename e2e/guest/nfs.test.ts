import { beforeAll, it } from 'vitest';
import { container, IDLE, Pod, uniqueName } from '../kit';
import { createClaim } from '../node/csi-driver.test-kit';
import { deletePods, readyPod, sh, startAgent, useNode } from './guest.test-kit';

useNode();

beforeAll(async () => {
  await sh(`mkdir -p /srv/inline /srv/claimed/db; echo old | tee /srv/inline/old >/srv/claimed/db/old
    echo '/srv 127.0.0.1(rw,no_root_squash,no_subtree_check)' >/etc/exports
    printf '[nfsd]\\ngrace-time=10\\nlease-time=10\\n' >/etc/nfs.conf
    systemctl start nfs-server`);
  await startAgent();
});

const server = '127.0.0.1';
const podSpec = (volume, script, mount = {}) => ({
  containers: [
    container('main', `${script}; ${IDLE}`, { volumeMounts: [{ name: 'data', mountPath: '/data', ...mount }] }),
  ],
  volumes: [{ name: 'data', ...volume }],
});
const mountsOf = (pod: Pod) => sh(`grep '${pod.current.metadata.uid}/volumes/kubernetes.io~nfs' /proc/mounts`);

it.concurrent("mounts a pod's own nfs volume, read-only", async ({ expect }) => {
  const nfs = { server, path: '/srv/inline', readOnly: true };
  const pod = await readyPod(podSpec({ nfs }, '(cat /data/old; touch /data/new) >/t/seen 2>&1'));
  await expect.poll(() => pod.lines('seen')).toEqual(['old', 'touch: /data/new: Read-only file system']);
  expect(await mountsOf(pod)).toMatch(/ nfs4 ro,/);
  await deletePods([pod]);
  expect(await sh('ls /srv/inline')).toBe('old');
});

it.concurrent("mounts a claim's nfs volume with its options and a subPath, and keeps its data", async ({ expect }) => {
  const claimName = uniqueName('nfs');
  await createClaim(claimName, { nfs: { server, path: '/srv/claimed' }, mountOptions: ['nfsvers=3', 'nolock'] });
  const pod = await readyPod(
    podSpec({ persistentVolumeClaim: { claimName } }, 'cp /data/old /data/new', { subPath: 'db' }),
  );
  await expect.poll(() => sh('cat /srv/claimed/db/new')).toBe('old');
  expect(await mountsOf(pod)).toMatch(/ nfs rw,.*vers=3/);
  await deletePods([pod]);
  expect(await sh('ls /srv/claimed/db')).toBe('new\nold');
});

it.concurrent('says what the server answers for a path that it does not have', async ({ expect }) => {
  const pod = await Pod.create(podSpec({ nfs: { server, path: '/srv/missing' } }, 'true'));
  const messages = async () => (await pod.events()).map(({ reason, message }) => `${reason} ${message}`).join('\n');
  await expect.poll(messages).toMatch(/FailedMount .*No such file or directory/);
  await deletePods([pod]);
});
