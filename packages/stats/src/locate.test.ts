import { mkdirSync, symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { MiB, POD_CGROUP, startNode } from './node.test-kit';

const SLICE = '/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-podu_1.slice';
const NETWORKS = { 10: 'net:[2]', 12: 'net:[1]', 13: 'net:[2]' };

describe.each(['v1', 'v2'])('finding cgroups on %s', (version) => {
  async function measure(pidsByName, podCgroup = POD_CGROUP) {
    const node = startNode({ version, podCgroup });
    for (const [pid, namespace] of Object.entries(NETWORKS)) {
      mkdirSync(`${node.root}/proc/${pid}/ns`, { recursive: true });
      symlinkSync(namespace, `${node.root}/proc/${pid}/ns/net`);
    }
    const folder = `sys/fs/cgroup/${version === 'v1' ? 'memory' : ''}${podCgroup}`;
    for (const [name, pids] of Object.entries(pidsByName))
      node.write(`${folder}/${name}/cgroup.procs`, pids.join('\n'));
    const { containers, network, memory } = await node.podStats();
    expect([containers[0].memory.workingSetBytes, memory.rssBytes, network.rxBytes]).toEqual([
      44 * MiB,
      50 * MiB,
      1000,
    ]);
    return node.runtime.pid.mock.calls.map(([id]) => id);
  }

  it.each([POD_CGROUP, SLICE])('asks the runtime nothing about what is in %s', async (podCgroup) => {
    expect(await measure({ s1: [10, 13], c1: [11, 12] }, podCgroup)).toEqual([]);
  });

  it.each([
    ['a container whose processes are further down', { s1: [10], c1: [] }, 'c1'],
    ['a container whose listed process has ended', { s1: [10], c1: [99] }, 'c1'],
    ['a container that two cgroups are named after', { s1: [10], c1: [11], 'monitor-c1': [12] }, 'c1'],
    ['a sandbox with a process that cannot be seen', { s1: [10, 99], c1: [11] }, 's1'],
    ['a sandbox with processes in two networks', { s1: [10, 12], c1: [11] }, 's1'],
  ])('asks the runtime about %s', async (_, pidsByName, id) => {
    expect(await measure(pidsByName)).toEqual([id]);
  });
});
