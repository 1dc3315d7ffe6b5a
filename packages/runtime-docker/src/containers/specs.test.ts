import { expect, it } from 'vitest';
import { containerSpec } from './specs';

function specOf(fields, placement = {}) {
  const sandbox = { namespaces: { network: 'pod', ipc: 'pod', pid: 'container' } };
  const config = { sandbox, command: [], args: [], env: {}, mounts: [], resources: {}, security: {}, spec: {} };
  return containerSpec({ ...config, ...fields }, { sandboxId: 's', oomScore: 0, ...placement });
}

it("shows a privileged container the host's cgroups, and leaves another's to the daemon", async () => {
  expect((await specOf({ security: { privileged: true } })).HostConfig.CgroupnsMode).toBe('host');
  expect((await specOf({})).HostConfig.CgroupnsMode).toBeUndefined();
});

it('keeps a container out of swap, with a memory limit or without', async () => {
  expect((await specOf({ resources: { memoryBytes: 9e6 } })).HostConfig).toMatchObject({
    Memory: 9e6,
    MemorySwap: 9e6,
  });
  expect((await specOf({}, { noSwappiness: true })).HostConfig.MemorySwappiness).toBe(0);
});

it('passes annotations on, in labels that cannot replace its own', async () => {
  const annotations = { 'podwright.owner': 'a' };
  const { Labels, HostConfig } = await specOf({ annotations });
  expect([Labels, HostConfig.Annotations]).toEqual([{ 'annotation.podwright.owner': 'a' }, annotations]);
});
