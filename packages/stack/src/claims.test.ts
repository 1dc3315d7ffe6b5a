import { chmodSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { claims } from './claims';
import { scratchFolder } from './stack.test-kit';

const setUp = (directory, namespace, claim) =>
  claims({ directory }).volumeKinds.persistentVolumeClaim.setUp(
    { name: 'data', persistentVolumeClaim: claim },
    { pod: { metadata: { namespace } } },
  );
const modeOf = (path) => statSync(path).mode & 0o777;

it('gives each claim a folder that any user of a pod can write to, and no other user can reach', async () => {
  const directory = join(scratchFolder(), 'kept');
  expect(await setUp(directory, 'default', { claimName: 'data', readOnly: true })).toEqual({
    hostPath: `${directory}/data`,
    readOnly: true,
  });
  await setUp(directory, 'shop', { claimName: 'data' });
  expect([readdirSync(directory), modeOf(directory), modeOf(`${directory}/data`)]).toEqual([
    ['data', 'shop_data'],
    0o700,
    0o777,
  ]);
});

it('leaves a folder from an earlier run as it is', async () => {
  const directory = scratchFolder();
  const { hostPath } = await setUp(directory, 'default', { claimName: 'data' });
  chmodSync(hostPath, 0o700);
  await setUp(directory, 'default', { claimName: 'data' });
  expect(modeOf(hostPath)).toBe(0o700);
});

it.each(['..', '../out', 'a/b'])('refuses the name %s', async (claimName) => {
  await expect(setUp(scratchFolder(), 'default', { claimName })).rejects.toMatchObject({ code: 'unsafe-path' });
});
