import { existsSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { api, container, Pod, ready, status, useAgent } from '../kit';

const CLASSES = '/apis/node.k8s.io/v1/runtimeclasses';
const STATE_FOLDERS = [
  'containerd/runc/k8s.io',
  'containerd/runc/moby',
  'docker/runtime-runc/moby',
  'docker/runtime-crun/moby',
];

beforeAll(async () => {
  for (const handler of ['crun', 'absent'])
    await api('POST', CLASSES, { metadata: { name: `with-${handler}` }, handler });
});
afterAll(() => api('DELETE', CLASSES));
useAgent();

/** runc keeps a container's state in state.json, and crun in status. */
async function stateFilesOf(runtimeClassName?: string) {
  const pod = await Pod.create({ runtimeClassName, containers: [container('app')] });
  await pod.until('Ready', ready);
  const id = status(pod.current, 'app').containerID.split('//')[1];
  return ['status', 'state.json'].filter((file) =>
    STATE_FOLDERS.some((each) => existsSync(`/run/${each}/${id}/${file}`)),
  );
}

it.concurrent("runs a pod with its class's handler, and no other pod", async () => {
  expect(await Promise.all([stateFilesOf('with-crun'), stateFilesOf()])).toEqual([['status'], ['state.json']]);
});

it.concurrent('does not fall back to the default for a handler that the runtime lacks', async () => {
  const pod = await Pod.create({ runtimeClassName: 'with-absent', containers: [container('app', 'touch /t/ran')] });
  await pod.event('FailedCreatePodSandBox', /absent/);
  expect([pod.current.status.phase, pod.has('ran')]).toEqual(['Pending', false]);
});
