import { testHost } from '@podwright/testing';
import { expect, it } from 'vitest';
import { waitBriefly } from './sampling';

const never = () => new Promise(() => {});

it("rejects with the reason of an asker's signal", async () => {
  const reason = new Error('The caller left');
  await expect(waitBriefly(testHost(), [never()], AbortSignal.abort(reason))).rejects.toBe(reason);
});
