// examples/plugins/widgets.mjs, seen from the cluster.
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { api, condition, container, eventually, IDLE, NODE, phase, Pod, ready, restarts, useAgent } from '../kit';

const WIDGET = 'example.com/widget';
const NODE_PATH = `/api/v1/nodes/${NODE}`;
const plugin = fileURLToPath(new URL('../../examples/plugins/widgets.mjs', import.meta.url));
const agent = useAgent({ flags: ['--plugin', plugin] });

const resources = { limits: { [WIDGET]: '1' } };
const create = () => Pod.create({ containers: [container('app', `echo $WIDGET >/t/widget; ${IDLE}`, { resources })] });
const nodeUntil = (what, check) => eventually(what, async () => check(await api('GET', NODE_PATH)));

async function holder() {
  const pod = await create();
  await pod.until('Ready', ready);
  return { pod, widget: await eventually('it has written its widget', () => pod.lines('widget')[0]) };
}

it('hands each widget to one pod through a restart of the agent, and evicts the holder of one that breaks', async () => {
  await nodeUntil('two are allocatable', ({ status }) => status.allocatable[WIDGET] === '2');
  const [first, second] = await Promise.all([holder(), holder()]);
  expect([first.widget, second.widget].sort()).toEqual(['w0', 'w1']);
  await first.pod.delete();
  await first.pod.gone();

  await agent.restart();
  await agent.nodeReady();
  const third = await holder();
  expect(await api('GET', `${NODE_PATH}/proxy/widgets`)).toEqual({
    [first.widget]: third.pod.name,
    [second.widget]: second.pod.name,
  });
  const { pod: refused } = await (await create()).until('Failed', phase('Failed'));
  expect(refused.status.reason).toBe(`OutOf${WIDGET}`);

  await api('POST', `${NODE_PATH}/proxy/widgets/${third.widget}/break`, {});
  const { pod: evicted } = await third.pod.until('Failed', phase('Failed'));
  expect([evicted.status.reason, condition(evicted, 'DisruptionTarget')?.status]).toEqual(['WidgetBroken', 'True']);
  await nodeUntil(
    'the Node shows the failure',
    (node) => condition(node, 'WidgetFailure')?.status === 'True' && node.status.allocatable[WIDGET] === '1',
  );
  expect([ready(second.pod.current), restarts(second.pod.current, 'app')]).toEqual([true, 0]);
});
