import { expect, it } from 'vitest';
import { toResources } from './resources';

const GROUP = { 'memory.oom.group': '1' };

it.each([
  [{ isV2: false, limitsSwap: true }, 1000, undefined],
  [{ isV2: false, limitsSwap: false }, undefined, undefined],
  [{ isV2: true, limitsSwap: true }, 1000, { ...GROUP, 'memory.swap.max': '0' }],
  [{ isV2: true, limitsSwap: false }, undefined, GROUP],
])('keeps a container out of swap as far as %j allows', (support, memorySwapLimitInBytes, unified) => {
  expect(toResources({ memoryBytes: 1000 }, support)).toMatchObject({ memorySwapLimitInBytes, unified });
  expect(toResources({}, support)).toMatchObject({ memorySwapLimitInBytes: undefined, unified });
});
