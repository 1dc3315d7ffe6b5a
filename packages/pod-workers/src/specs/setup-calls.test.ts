import { expect, it, onTestFinished } from 'vitest';
import { container, pod, startNode } from './node.test-kit';

/** A node whose `prepare` takes this long, whatever its signal says. */
async function startSlow(seconds, message) {
  const setup = (real) => ({
    async prepare(pod, signal, reportWaiting) {
      if (message) reportWaiting(message);
      await new Promise((resolve) => node.clock.after(seconds * 1000, resolve));
      node.note('prepared');
    },
    release: async () => node.note('release'),
    remove: (...call) => (node.note('remove'), real.remove(...call)),
  });
  const node = await startNode([], { setup });
  await node.put(pod({}, { uid: 'web' }));
  return node;
}

it.each([5, 500])('releases and removes a pod only once a prepare of %i s has settled', async (seconds) => {
  const node = await startSlow(seconds);
  await node.remove('web');
  expect(node.status('web').phase).toBe('Failed');
  await node.wait(seconds + 20);
  expect(node.story()).toEqual(['prepared', 'release', 'remove'].map((call) => `${seconds} ${call}`));
});

it.each([
  ['volume "data" to be attached', 'volume "data" to be attached'],
  [undefined, 'Preparing the pod has taken more than 120 s'],
])('shows what a long prepare waits for (%s), and takes it for no fault', async (said, message) => {
  const node = await startSlow(600, said);
  await node.wait(300);
  expect(node.container('app', 'web').state.waiting).toEqual({ reason: 'ContainerCreating', message });
  await node.wait(300);
  expect(node.story()).toEqual(['600 prepared', '600 start app']);
  expect([node.events.filter(({ type }) => type === 'Warning'), node.logs]).toEqual([[], []]);
});

it('says in its status and an event why a pod cannot be released, until it is', async () => {
  let fault = new Error('the driver is away');
  const node = await startNode(pod(), { setup: () => ({ release: async () => fault && Promise.reject(fault) }) });
  await node.delete();
  await node.wait(60);
  const why = 'Failed to release the pod: the driver is away';
  expect([node.status().message, node.said('FailedReleasePod')[0]]).toEqual([why, why]);
  fault = undefined;
  await node.wait(300);
  expect([node.view().stage, node.status().message]).toEqual(['finished', undefined]);
});

it('cancels sandboxConfig when the pod is deleted', async () => {
  const sandboxConfig = (_pod, _attempt, signal) =>
    new Promise((_, reject) => signal.addEventListener('abort', reject));
  const node = await startNode(pod(), { setup: () => ({ sandboxConfig }) });
  await node.delete();
  expect(node.view().stage).toBe('finished');
});

it('raises no MaxListenersExceededWarning for a pod with many containers and volumes', async () => {
  const warnings = [];
  const onWarning = ({ name }) => warnings.push(name);
  process.on('warning', onWarning);
  onTestFinished(() => void process.off('warning', onWarning));
  const containers = Array.from({ length: 20 }, (_, index) => container(`c${index}`));
  const prepare = async (_, signal) => containers.forEach(() => signal.addEventListener('abort', () => {}));
  const node = await startNode(pod({ containers }), { setup: () => ({ prepare }) });
  for (let round = 0; round < 3; round++) {
    for (const one of node.memory.containers()) one.exit(1);
    await node.wait(60);
  }
  await node.remove();
  expect(warnings).toEqual([]);
});
