import { expect, it } from 'vitest';
import { sortPodIps } from './addresses';

it.each([
  [
    ['10.0.0.2', 'fd00::2'],
    ['fd01::1', '192.0.2.1'],
    ['fd00::2', '10.0.0.2'],
  ],
  [
    ['fd00::2', '10.0.0.2'],
    ['192.0.2.1', 'fd01::1'],
    ['10.0.0.2', 'fd00::2'],
  ],
  [['10.0.0.2', '10.0.0.3'], ['fd01::1'], ['10.0.0.2']],
  [['fd00::2', '10.0.0.2'], [], ['10.0.0.2', 'fd00::2']],
  [[], ['192.0.2.1'], []],
])('sorts %j on a node with %j', (podIps, nodeIps, sorted) => expect(sortPodIps(podIps, nodeIps)).toEqual(sorted));
