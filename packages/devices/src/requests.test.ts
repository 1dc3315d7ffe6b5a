import { expect, it } from 'vitest';
import { extendedResourcesOf } from './requests';

it("reads each container's resources once, however many there are", () => {
  let reads = 0;
  const containers = Array.from({ length: 100 }, (_, index) => ({
    name: `c${index}`,
    get resources() {
      reads++;
      return { limits: { cpu: 1, 'example.com/none': 0, [`example.com/r${index % 50}`]: 1 } };
    },
  }));
  expect([extendedResourcesOf({ spec: { containers } }).size, reads]).toEqual([50, 100]);
});
