import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import {
  api,
  container,
  eventually,
  IDLE,
  KUBELET,
  NAMESPACE,
  Pod,
  PODWRIGHT,
  ready,
  status,
  uniqueName,
  useAgent,
} from '../kit';

const agent = useAgent({ command: KUBELET, config: { cgroupsPerQOS: true } });

const ROOT = '/sys/fs/cgroup';
const isV2 = existsSync(`${ROOT}/cgroup.controllers`);
const CONTROLS = isV2
  ? ['cpu.weight', 'cpu.max', 'memory.max']
  : ['cpu/cpu.shares', 'cpu/cpu.cfs_quota_us', 'memory/memory.limit_in_bytes'];
const HIERARCHIES = isV2 ? [ROOT] : readdirSync(ROOT).map((name) => `${ROOT}/${name}`);
const CLASSES = {
  kubepods: { limits: { cpu: '250m', memory: '64Mi' } },
  'kubepods/burstable': { requests: { cpu: '150m' }, limits: { cpu: '500m', memory: '48Mi' } },
  'kubepods/besteffort': {},
};

const secret = uniqueName('word');
const controlsOf = (cgroup) =>
  CONTROLS.map((file) => readFileSync(`${ROOT}/${file.replace(/[^/]+$/, `${cgroup}/$&`)}`, 'utf8').trim());
const mountsOf = (uid) =>
  readFileSync('/proc/self/mountinfo', 'utf8')
    .split('\n')
    .filter((line) => line.includes(`/pods/${uid}/`));

/** One pod of each class, which reports what it reads from a Secret volume, and from a subPath of a private emptyDir. */
function createPods() {
  const script =
    'echo note >/sub/note; chmod 700 /e; while sleep 0.3; do echo $(cat /s/word /e/sub/note; stat -c %a /e) >/t/seen; done &';
  const volumeMounts = [
    { name: 's', mountPath: '/s' },
    { name: 'e', mountPath: '/e' },
    { name: 'e', mountPath: '/sub', subPath: 'sub' },
  ];
  const volumes = [
    { name: 's', secret: { secretName: secret } },
    { name: 'e', emptyDir: {} },
  ];
  const create = async ([parent, resources]) => {
    const pod = await Pod.create({
      volumes,
      containers: [container('main', `${script} ${IDLE}`, { resources, volumeMounts })],
    });
    const { metadata } = (await pod.until('Ready', ready)).pod;
    const id = status(pod.current, 'main').containerID;
    return { pod, id, uid: metadata.uid, cgroup: `${parent}/pod${metadata.uid}`, mounts: mountsOf(metadata.uid) };
  };
  return Promise.all(Object.entries(CLASSES).map(create));
}

/** Changes the Secret while no agent runs, so that the new word shows that the next one has adopted the volumes. */
async function handOver(pods, command, word) {
  await agent.stop();
  await api('PATCH', `${NAMESPACE}/secrets/${secret}`, { stringData: { word: `${word} ` } });
  agent.start({ command });
  await agent.nodeReady();
  await eventually(
    `every pod reads ${word}`,
    () => pods.every(({ pod }) => pod.read('seen') === `${word} note 700\n`),
    90,
  );
  for (const { pod, id, uid, mounts } of pods) {
    expect([status(pod.current, 'main').containerID, mountsOf(uid)]).toEqual([id, mounts]);
  }
}

async function expectRemoved(pods) {
  await Promise.all(pods.map(({ pod }) => pod.delete().then(() => pod.gone())));
  const left = () =>
    pods.flatMap(({ cgroup, uid }) => [
      ...HIERARCHIES.map((root) => `${root}/${cgroup}`).filter(existsSync),
      ...mountsOf(uid),
    ]);
  await expect.poll(left, { timeout: 30_000 }).toEqual([]);
}

it('lays cgroups out as the Go kubelet does, takes over its pods, and hands its own back', async () => {
  await api('POST', `${NAMESPACE}/secrets`, { metadata: { name: secret }, stringData: { word: 'first ' } });
  const theirs = await createPods();
  const layoutOf = (pods) => [...pods.map(({ cgroup }) => cgroup), 'kubepods/besteffort'].map(controlsOf);
  const kubelets = layoutOf(theirs);
  expect(theirs[0].mounts).toHaveLength(3);

  await handOver(theirs, PODWRIGHT, 'second');
  const ours = await createPods();
  expect([layoutOf(ours), layoutOf(theirs)]).toEqual([kubelets, kubelets]);
  for (const { cgroup, id } of ours) {
    expect(readdirSync(`${ROOT}/${isV2 ? '' : 'memory/'}${cgroup}`)).toContain(id.split('://')[1]);
  }
  // The class weighs what its two pods ask for: 300 millicores.
  expect(controlsOf('kubepods/burstable')[0]).toBe(isV2 ? '12' : '307');
  await expectRemoved(theirs);

  await handOver(ours, KUBELET, 'third');
  await Promise.all(
    ours.map(({ pod, id }) => pod.stays('on the same container', (p) => status(p, 'main').containerID === id, 4)),
  );
  await expectRemoved(ours);
});
