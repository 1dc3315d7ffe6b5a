import { expect, it } from 'vitest';
import { containerHash } from './hash';

it.each([
  ['test_container', 'foo/image:v1', '8e45cbd0'],
  ['foo', 'bar', '11a6d6d6'],
])("gives the kubelet's hash for %s and %s, whatever the other fields", (name, image, hash) => {
  expect(containerHash({ name, image })).toBe(hash);
  expect(containerHash({ image, name, command: ['sh'], resources: { limits: { cpu: 1 } } })).toBe(hash);
});
