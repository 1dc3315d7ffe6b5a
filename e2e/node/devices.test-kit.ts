import { onTestFinished } from 'vitest';
import { testPlugin } from '../../packages/devices/src/device-plugin.test-kit';
import { api, container, eventually, IDLE, NODE, Pod, ready, uniqueName } from '../kit';

export const ROOT = '/var/lib/kubelet';

export const counted = (resource, capacity, allocatable) =>
  eventually(`the Node has ${capacity} of ${resource}, ${allocatable} allocatable`, async () => {
    const { status } = await api('GET', `/api/v1/nodes/${NODE}`);
    return status.capacity[resource] === `${capacity}` && status.allocatable[resource] === `${allocatable}`;
  });

export function gpus(ids, { folder = 'device-plugins', ...rest } = {}) {
  const name = uniqueName('gpu');
  const [resource, socket] = [`lab.test/${name}`, `${ROOT}/${folder}/${name}.sock`];
  const plugin = testPlugin({ socket, resource, ids, ...rest });
  onTestFinished(plugin.stop);
  return { plugin, resource, socket };
}

/** Each run adds a line to `runs`: its IDs, then its device nodes. It ends when the test makes the file `die`. */
export function createUser(resource, count) {
  const script = `echo $GPUS $(find /dev -name 'gpu-*' -type c | sort) >>/t/runs; (until rm /t/die 2>/dev/null; do sleep 0.2; done; kill 1) & ${IDLE}`;
  return Pod.create({ containers: [container('main', script, { resources: { limits: { [resource]: count } } })] });
}

export async function startUser(resource, count) {
  const pod = await createUser(resource, count);
  await pod.until('Ready', ready);
  const line = await eventually('it has run', () => pod.lines('runs')[0]);
  return { pod, line, ids: line.split(' ')[0].split(',') };
}
