import { expect, it } from 'vitest';
import { formatMeasured, formatQuantity } from './figures';

it('writes a measured amount in binary units, and a configured one in the shortest', () => {
  expect([486_912_000, 2 ** 21, 1000, 0].map(formatMeasured)).toEqual(['475500Ki', '2Mi', '1000', '0']);
  expect([2e9, 2 ** 21].map(formatQuantity)).toEqual(['2G', '2Mi']);
});
