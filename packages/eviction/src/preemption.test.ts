import { expect, it } from 'vitest';
import { CRITICAL, Mi, podNamed, testNode } from './node.test-kit';
import { choosePreempted, preemption } from './preemption';

const amounts = (size) => ({ memory: `${size}Mi`, cpu: '100m' });
const PODS = [
  podNamed('guaranteed', { requests: amounts(500), limits: amounts(500) }),
  podNamed('large', { requests: amounts(300) }),
  podNamed('small', { requests: amounts(100) }),
  podNamed('best-effort'),
];

it.each([
  [{ memory: 50 * Mi }, ['small']],
  [{ memory: 200 * Mi }, ['large']],
  [{ memory: 400 * Mi }, ['large', 'small']],
  [{ memory: 450 * Mi }, ['guaranteed']],
  [{ memory: 550 * Mi }, ['guaranteed', 'small']],
  [{ pods: 1 }, ['best-effort']],
  [{ pods: 1, cpu: 150 }, ['small', 'large']],
  [{ memory: 901 * Mi }, []],
  [{ 'example.com/widget': 1 }, []],
])('covers a shortfall of %j with %j', (shortfall, names) => {
  expect(choosePreempted(shortfall, PODS).map(({ metadata }) => metadata.name)).toEqual(names);
});

it.each([
  ['a critical pod', { pod: podNamed('new', { priority: CRITICAL + 1000 }) }, {}, ['large']],
  ['a static pod', { pod: podNamed('new'), source: 'file' }, {}, ['large']],
  ['an ordinary pod', { pod: podNamed('new', { priority: 1000 }) }, {}, []],
  ['a runtime that reserves nothing', { pod: podNamed('new'), source: 'file' }, { resourceLimits: false }, []],
])('for %s, preempts what it may', async (_, context, capabilities, victims) => {
  const node = testNode({ capabilities });
  node.add(podNamed('static', { requests: amounts(100) }), {}, { source: 'file' });
  node.add(podNamed('critical', { requests: amounts(100), priority: CRITICAL }));
  node.add(PODS[1]);
  const admitted = node.host.pods.list().map(({ pod }) => pod);
  const hasRoom = await preemption().preempt(
    { shortfall: { memory: 50 * Mi } },
    { ...context, admitted, host: node.host },
  );
  expect(hasRoom).toBe(victims.length > 0);
  expect(node.host.evictions).toMatchObject(
    victims.map((uid) => ({ uid, reason: 'Preempting', disruptionTarget: true })),
  );
});
