import { totalmem } from 'node:os';
import { describe, expect, it } from 'vitest';
import { api, container, eventually, IDLE, IMAGE, NODE, Pod, ready, useAgent } from '../kit';
import { pod as manifest, session } from '../run/run.test-kit';

const MiB = 2 ** 20;
/** Memory that is charged to the container, and is not page cache. */
const HOLD_20_MIB = 'dd if=/dev/zero of=/dev/shm/held bs=1M count=20 2>/dev/null';
const write = (path, size) => `dd if=/dev/zero of=${path} bs=1M count=${size} 2>/dev/null`;
const get = (path) => api('GET', `/api/v1/nodes/${NODE}/proxy${path}`);
const inMiB = (bytes) => Math.floor(bytes / MiB);

describe('podwright run', () => {
  it("shows a pod's CPU and memory", async (test) => {
    const { run, podwright } = session(test);
    const app = container('app', `${HOLD_20_MIB}; echo held; ${IDLE}`);
    await run([manifest('held', { containers: [app] })]).logged('app: held');
    await expect
      .poll(async () => (await podwright('get')).out, { timeout: 45_000 })
      .toMatch(/ CPU +MEMORY\nheld .* \d+m +2\dMi\n$/);
  });
});

describe('the statistics of a node', () => {
  useAgent({ config: { cgroupsPerQOS: true, volumeStatsAggPeriod: '1s' } });

  it('fit what a pod uses, on each route', async () => {
    const script = [HOLD_20_MIB, write('/tmp/file', 3), write('/data/file', 5), IDLE].join('; ');
    const rest = { resources: { limits: { memory: '128Mi' } }, volumeMounts: [{ name: 'data', mountPath: '/data' }] };
    const pod = await Pod.create({
      containers: [container('app', script, rest)],
      volumes: [{ name: 'data', emptyDir: {} }],
    });
    await pod.until('it is ready', ready);
    const { node, stats } = await eventually(
      'all that it wrote is measured',
      async () => {
        const { node, pods } = await get('/stats/summary');
        const stats = pods.find(({ podRef }) => podRef.name === pod.name);
        return stats['ephemeral-storage'].usedBytes >= 8 * MiB && { node, stats };
      },
      90,
      1,
    );
    const [{ memory, rootfs }] = stats.containers;
    const data = stats.volume.find(({ name }) => name === 'data');
    expect([rootfs, data, stats['ephemeral-storage']].map(({ usedBytes }) => inMiB(usedBytes))).toEqual([3, 5, 8]);
    expect(inMiB(memory.workingSetBytes)).toBeGreaterThanOrEqual(20);
    expect(memory.workingSetBytes + memory.availableBytes).toBe(128 * MiB);
    expect(node.memory.workingSetBytes + node.memory.availableBytes).toBe(totalmem());
    expect(node.systemContainers.map(({ name }) => name)).toEqual(['kubelet', 'pods']);
    expect(stats.network.name).toBe('eth0');

    const labels = `namespace="default",pod="${pod.name}"`;
    expect(await get('/metrics/resource')).toMatch(
      new RegExp(`^container_cpu_usage_seconds_total{container="app",${labels}} [\\d.]+ \\d{13}$`, 'm'),
    );
    expect(await get('/metrics/cadvisor')).toMatch(
      new RegExp(`^container_spec_memory_limit_bytes{container="app",.*"${IMAGE}",.*${labels}} ${128 * MiB} `, 'm'),
    );
    expect(await get('/metrics')).toContain(
      `podwright_emptydir_used_bytes{${labels},volume="data",medium=""} ${data.usedBytes}`,
    );
  });
});
