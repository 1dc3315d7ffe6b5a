import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import {
  api,
  container,
  eventually,
  IDLE,
  KUBELET,
  NODE,
  Pod,
  PODWRIGHT,
  ready,
  status,
  uniqueName,
  useAgent,
} from '../kit';
import { createClaim, startDriver } from './csi-driver.test-kit';

const agent = useAgent({ command: KUBELET, config: { nodeStatusUpdateFrequency: '1s' } });
const SETS = '/apis/apps/v1/namespaces/default/statefulsets';

it(
  "takes a StatefulSet's CSI volume over from the Go kubelet, and hands it back, with no restart",
  { timeout: 300_000 },
  async () => {
    const driver = await startDriver({ attachRequired: true });
    const name = uniqueName('db');
    await createClaim(`data-${name}-0`, { csi: { driver: driver.name, volumeHandle: 'disk' } });
    const script = `echo "run $(cat /data/runs | wc -l)" >>/data/runs; ${IDLE}`;
    const containers = [container('db', script, { volumeMounts: [{ name: 'data', mountPath: '/data' }] })];
    await api('POST', SETS, {
      metadata: { name },
      spec: {
        selector: { matchLabels: { name } },
        template: { metadata: { labels: { name } }, spec: { containers, terminationGracePeriodSeconds: 2 } },
        volumeClaimTemplates: [
          {
            metadata: { name: 'data' },
            spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
          },
        ],
      },
    });
    const pod = new Pod(`${name}-0`);
    const runs = () => readFileSync(`${driver.dataOf('disk')}/runs`, 'utf8');
    const inUse = async () => (await api('GET', `/api/v1/nodes/${NODE}`)).status.volumesInUse ?? [];

    /** The next agent publishes the volume again where it is, and tears nothing down. */
    async function handOver(command) {
      const [id, mounts, from] = [status(pod.current, 'db').containerID, [...driver.mounted], driver.calls.length];
      await agent.restart('SIGKILL', { command });
      await agent.nodeReady();
      await eventually(
        'it is published again',
        () => driver.calls.slice(from).some(({ method }) => method === 'NodePublishVolume'),
        90,
      );
      await pod.stays('on the same container', (p) => status(p, 'db').containerID === id, 2);
      expect(driver.calls.slice(from).filter(({ method }) => method.startsWith('NodeUn'))).toEqual([]);
      expect([[...driver.mounted], await inUse()]).toEqual([mounts, [`kubernetes.io/csi/${driver.name}^disk`]]);
    }

    await driver.attach();
    const { pod: first } = await pod.until('Ready', ready, 90);
    await eventually('it has written', () => runs() === 'run 0\n');
    await handOver(PODWRIGHT);

    await pod.delete();
    // The controller may detach the volume before it learns of the new pod.
    const isAnew = () => pod.current.metadata.uid !== first.metadata.uid && ready(pod.current);
    await eventually('a new pod is Ready', async () => isAnew() || void (await driver.attach()), 90, 0.5);
    await eventually('it has read its data', () => runs() === 'run 0\nrun 1\n');
    await handOver(KUBELET);

    await api('DELETE', `${SETS}/${name}`);
    await eventually(
      'the kubelet has unmounted it',
      async () => driver.mounted.size + (await inUse()).length === 0,
      90,
    );
    driver.stop();
    expect(runs()).toBe('run 0\nrun 1\n');
  },
);
