import { expect, it } from 'vitest';
import { containersOf, formatPath, instanceIdOf } from './containers';

it('lists containers in the order that they start, with their roles', () => {
  const always = { restartPolicy: 'Always' };
  const spec = {
    ephemeralContainers: [{}],
    containers: [always],
    initContainers: [always, { restartPolicy: 'Never' }],
  };
  expect(containersOf({ spec }).map(({ role, path }) => `${role} ${formatPath(path)}`)).toEqual([
    'sidecar spec.initContainers[0]',
    'init spec.initContainers[1]',
    'regular spec.containers[0]',
    'ephemeral spec.ephemeralContainers[0]',
  ]);
});

it('quotes a key that is not a plain word', () => {
  expect(formatPath(['metadata', 'labels', 'a.b/c'])).toBe('metadata.labels["a.b/c"]');
});

it("takes the runtime's name off a container ID", () => {
  expect(['containerd://abc', 'abc'].map(instanceIdOf)).toEqual(['abc', 'abc']);
});
