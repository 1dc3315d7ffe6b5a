import { existsSync } from 'node:fs';
import { expect, it } from 'vitest';
import { eventually, KUBELET, PODWRIGHT, ready, status, useAgent } from '../kit';
import { counted, gpus, startUser } from './devices.test-kit';

const agent = useAgent({ command: KUBELET, config: { nodeStatusUpdateFrequency: '1s' } });

it("takes a pod's devices over from the Go kubelet, and hands them back", { timeout: 240_000 }, async () => {
  const { plugin, resource, socket } = gpus(['a', 'b', 'c']);
  const register = () => eventually('the plugin is registered', () => plugin.register(), 45, 0.5);
  async function handOver(command) {
    await agent.restart('SIGKILL', { command });
    await agent.nodeReady();
    await eventually("the plugin's socket is removed", () => !existsSync(socket));
    await register();
    await counted(resource, 3, 3);
  }
  await register();
  await counted(resource, 3, 3);
  const theirs = await startUser(resource, 2);
  const idOf = () => status(theirs.pod.current, 'main').containerID;
  const original = idOf();

  await handOver(PODWRIGHT);
  const ours = await startUser(resource, 1);
  expect([...theirs.ids, ...ours.ids].sort()).toEqual(['a', 'b', 'c']);
  expect(idOf()).toBe(original);
  theirs.pod.touch('die');
  await theirs.pod.until('running again', (pod) => ready(pod) && idOf() !== original);
  await eventually('a second run', () => theirs.pod.lines('runs').length === 2);
  expect([theirs.pod.lines('runs'), plugin.allocated.length]).toEqual([[theirs.line, theirs.line], 2]);

  // The way back: the kubelet knows only of the devices that it gave out itself.
  const restarted = idOf();
  await ours.pod.delete();
  await ours.pod.gone();
  await handOver(KUBELET);
  expect((await startUser(resource, 1)).ids).toEqual(ours.ids);
  expect([idOf(), ready(theirs.pod.current)]).toEqual([restarted, true]);
});
