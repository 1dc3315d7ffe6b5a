import { expect, it } from 'vitest';
import { api, condition, container, IDLE, NODE, phase, Pod, ready } from '../kit';
import { configure, fromAgent, MiB, readyPod, sh, SLOW, startAgent, useNode } from './guest.test-kit';

useNode();

it('evicts the pod that takes the memory, and no other, with no OOM kill', async () => {
  await startAgent();
  const resources = { requests: { memory: '32Mi' } };
  const modest = await readyPod({ containers: [container('main', IDLE, { resources })] });
  const { availableBytes } = (await fromAgent('/stats/summary')).node.memory;
  await configure({ evictionHard: { 'memory.available': `${availableBytes - 250 * MiB}` } });
  await startAgent();
  const oomKills = () => sh('grep oom_kill /proc/vmstat');
  const before = await oomKills();

  const greedy = await Pod.create({ containers: [container('main', 'dd if=/dev/zero bs=600M count=1 | sleep 9999')] });
  await greedy.until('Failed', phase('Failed'), SLOW);
  expect(greedy.current.status).toMatchObject({
    reason: 'Evicted',
    message: expect.stringMatching(/^The node was low on resource: memory\..* Container main was using \d+[KM]i/),
  });
  expect(condition(greedy.current, 'DisruptionTarget').reason).toBe('TerminationByKubelet');
  await expect
    .poll(async () => condition(await api('GET', `/api/v1/nodes/${NODE}`), 'MemoryPressure').status)
    .toBe('True');
  await modest.stays('Ready', ready, 10);
  expect(await oomKills()).toBe(before);
});
