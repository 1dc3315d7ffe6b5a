import { expect, it } from 'vitest';
import { pickAddress } from './addresses';

it('picks from the upper half of the subnet, and passes over what is taken', async () => {
  const tried = [];
  const address = await pickAddress('172.17.0.5/16', async (each) => tried.push(each) === 20);
  expect(address).toBe(tried[19]);
  expect(tried.filter((each) => !each.startsWith('172.17.') || Number(each.split('.')[2]) < 128)).toEqual([]);
});

it.each(['10.0.0.5/32', 'fd00::5/64', '10.0.0.5/24'])('says so when %s has no room', async (cidr) => {
  await expect(pickAddress(cidr, async () => !cidr.endsWith('/24'))).rejects.toThrow(cidr);
});
