import { expect, it } from 'vitest';
import { closestName } from './closest-name';

it.each([
  ['livenesProbe', 'livenessProbe'],
  ['IMAGE', 'image'],
  ['nmae', 'name'],
  ['port', 'ports'],
  ['replicas', undefined],
  ['x'.repeat(100_000), undefined],
])('finds what slip %# was meant to be', (name, meant) => {
  expect(closestName(name, ['name', 'image', 'ports', 'readinessProbe', 'livenessProbe'])).toBe(meant);
});
