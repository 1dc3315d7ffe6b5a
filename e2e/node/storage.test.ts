import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { container, eventually, LAB, NODE, phase, Pod, status, uniqueName, useAgent } from '../kit';
import { createClaim, startDriver } from './csi-driver.test-kit';

useAgent();

async function runOnce(script, volume, mount = {}, spec = {}) {
  const volumeMounts = [{ name: 'data', mountPath: '/data', ...mount }];
  const containers = [container('app', script, { volumeMounts })];
  return Pod.create({ restartPolicy: 'Never', containers, volumes: [{ name: 'data', ...volume }], ...spec });
}

async function finish(pod) {
  await pod.until('Succeeded', phase('Succeeded'));
  await pod.delete();
  await pod.gone();
  // The API server removes a pod that has ended at once, without waiting for the node.
  const folder = `/var/lib/kubelet/pods/${pod.current.metadata.uid}`;
  await eventually('its folder has gone, and so its mounts', () => !existsSync(folder));
}

it.concurrent("gives a subPath of a local volume to the pod's fsGroup, and keeps its data", async () => {
  const claimName = uniqueName('local');
  const path = `${LAB}/${claimName}`;
  mkdirSync(`${path}/db`, { recursive: true });
  writeFileSync(`${path}/db/old`, 'old\n', { mode: 0o600 });
  const matchExpressions = [{ key: 'kubernetes.io/hostname', operator: 'In', values: [NODE] }];
  await createClaim(claimName, {
    local: { path },
    nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } },
  });
  const securityContext = { runAsUser: 1000, fsGroup: 2000 };
  await finish(
    await runOnce(
      'cp /data/old /data/new',
      { persistentVolumeClaim: { claimName } },
      { subPath: 'db' },
      { securityContext },
    ),
  );
  expect([readFileSync(`${path}/db/new`, 'utf8'), statSync(`${path}/db/new`).gid]).toEqual(['old\n', 2000]);
});

it.concurrent('says why a pod waits for a CSI volume, and mounts it once the claim is there', async () => {
  const driver = await startDriver({ attachRequired: false });
  const claimName = uniqueName('late');
  const pod = await runOnce('echo kept >/data/note', { persistentVolumeClaim: { claimName } });
  await pod.until('it names the claim', (p) =>
    status(p, 'app').state?.waiting?.message?.includes(`PVC default/${claimName}`),
  );
  await createClaim(claimName, { csi: { driver: driver.name, volumeHandle: 'disk' } });
  await finish(pod);
  driver.stop();
  expect(driver.calls.map(({ method }) => method).join()).toBe(
    'NodeStageVolume,NodePublishVolume,NodeUnpublishVolume,NodeUnstageVolume',
  );
  expect(readFileSync(`${driver.dataOf('disk')}/note`, 'utf8')).toBe('kept\n');
});
