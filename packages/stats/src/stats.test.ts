import { randomBytes } from 'node:crypto';
import { rmSync, statfsSync } from 'node:fs';
import { provide, VOLUME_STATS } from '@podwright/contracts';
import { describe, expect, it, vi } from 'vitest';
import { MiB, POD_CGROUP, startNode } from './node.test-kit';

const BRIEF = { onlyCpuAndMemory: true };
const never = () => new Promise(() => {});
const inMiB = ({ usedBytes }) => Math.round(usedBytes / MiB);

/** The value of the first sample that has these labels. */
const finder =
  (families) =>
  (name, labels = {}) =>
    families
      .find((family) => family.name === name)
      ?.samples.find((sample) => Object.entries(labels).every(([key, value]) => sample.labels[key] === value))?.value;

describe.each(['v1', 'v2'])('on cgroup %s', (version) => {
  it('gives the figures of a container, its pod and the node', async () => {
    const { summary, clock } = startNode({ version });
    const time = new Date(clock.now()).toISOString();
    const { node, pods } = await summary();
    expect(pods[0].containers).toMatchObject([
      {
        name: 'app',
        cpu: { time, usageCoreNanoSeconds: 2e9, usageNanoCores: 0.2e9 },
        memory: { time, usageBytes: 52 * MiB, workingSetBytes: 44 * MiB, availableBytes: 84 * MiB, rssBytes: 40 * MiB },
      },
    ]);
    expect(pods[0]).toMatchObject({
      podRef: { name: 'web', namespace: 'default', uid: 'u-1' },
      memory: { workingSetBytes: 50 * MiB, availableBytes: undefined, pageFaults: 7, majorPageFaults: 1 },
      network: { name: 'eth0', rxBytes: 1000, rxErrors: 1, txBytes: 2000, txErrors: 3, interfaces: [{ name: 'eth0' }] },
      process_stats: { process_count: 3 },
    });
    expect(node).toMatchObject({
      memory: { usageBytes: 600 * MiB, workingSetBytes: 400 * MiB, availableBytes: 624 * MiB },
      rlimit: { maxpid: 30_000, curproc: 345 },
      systemContainers: [{ name: 'kubelet' }, { name: 'pods', memory: { availableBytes: 840 * MiB } }],
    });
  });

  it('reads memory anew at each call, with or without active page cache', () => {
    const { stats, setCgroup } = startNode({ version });
    expect(stats.memory({ excludePageCache: true }).node).toMatchObject({
      workingSetBytes: 300 * MiB,
      availableBytes: 724 * MiB,
    });
    setCgroup('/', { anon: 1000 * MiB });
    expect(stats.memory()).toMatchObject({ node: { availableBytes: 24 * MiB }, pods: { workingSetBytes: 60 * MiB } });
  });

  it("serves cAdvisor's series", async () => {
    const find = finder(await startNode({ version }).get('/metrics/cadvisor'));
    const app = { container: 'app', image: 'app:1', name: 'c1', pod: 'web', id: `${POD_CGROUP}/c1` };
    const ofPod = { container: '', image: '', pod: 'web' };
    const ofApp = (names) => names.map((name) => find(`container_${name}`, app));
    expect(ofApp(['cpu_usage_seconds_total', 'cpu_cfs_periods_total', 'cpu_cfs_throttled_seconds_total'])).toEqual([
      2, 50, 2,
    ]);
    expect(ofApp(['spec_cpu_quota', 'spec_cpu_period', 'memory_cache'])).toEqual([50_000, 100_000, 12 * MiB]);
    expect(ofApp(['fs_reads_total', 'fs_writes_total', 'fs_reads_bytes_total'])).toEqual([3, 4, 300]);
    expect(find('container_fs_writes_bytes_total', { ...app, device: '/dev/sda' })).toBe(400);
    expect(find('container_cpu_cfs_periods_total', ofPod)).toBeUndefined();
    expect(find('container_spec_memory_limit_bytes', ofPod)).toBe(0);
    expect(find('container_network_transmit_packets_dropped_total', { ...ofPod, interface: 'eth0' })).toBe(4);
    expect(find('machine_memory_bytes')).toBe(1024 * MiB);
  });
});

describe('a pod', () => {
  it.each([
    ['its slice under systemd', '/kubepods.slice/kubepods-podu_1.slice', 50],
    ['the sum of its containers if it has no cgroup', '/docker', 44],
  ])('is measured as %s', async (_, podCgroup, expected) => {
    expect((await startNode({ podCgroup }).podStats(BRIEF)).memory.workingSetBytes).toBe(expected * MiB);
  });

  it("has the runtime's figures if its process is not in its cgroup here", async () => {
    const { podStats, write } = startNode();
    write('proc/11/cgroup', '4:memory:/kubepods');
    expect((await podStats(BRIEF)).containers[0]).toMatchObject({
      cpu: { usageCoreNanoSeconds: 5e9 },
      memory: { workingSetBytes: MiB },
    });
  });

  it("shows none of a container's figures after its restart, and is left out once finished", async () => {
    const { podStats, runContainer } = startNode();
    await podStats(BRIEF);
    runContainer('c2');
    expect((await podStats(BRIEF)).containers).toMatchObject([{ memory: { workingSetBytes: MiB } }]);
    runContainer('c2', 'finished');
    expect(await podStats()).toBeUndefined();
  });
});

describe('sampling', () => {
  it('does nothing until asked, and shares a sample for a second', async () => {
    const { podStats, runtime, clock, setCgroup } = startNode();
    await clock.advance(3_600_000);
    expect(Object.values(runtime).flatMap(({ mock }) => mock.calls)).toEqual([]);
    await Promise.all([podStats(), podStats()]);
    setCgroup(POD_CGROUP, { anon: MiB });
    expect((await podStats()).memory.workingSetBytes).toBe(50 * MiB);
    await clock.advance(1000);
    expect((await podStats()).memory.workingSetBytes).toBe(MiB);
    expect([runtime.pid, runtime.storage, runtime.imageStore].map(({ mock }) => mock.calls.length)).toEqual([2, 1, 1]);
  });

  it('gives the rate of CPU use over the last ten seconds', async () => {
    const { podStats, clock, setCgroup } = startNode();
    const rates = [];
    for (const seconds of [3, 3, 3, 8, 13, 1]) {
      setCgroup(POD_CGROUP, { seconds });
      rates.push((await podStats(BRIEF)).cpu.usageNanoCores);
      await clock.advance(5000);
    }
    expect(rates).toEqual([0.3e9, 0.2e9, 0, 0.5e9, 1e9, undefined]);
  });

  it('answers after two seconds with the old figure and its time while the runtime hangs', async () => {
    const { podStats, runtime, clock, runContainer } = startNode();
    runContainer('c2');
    const { memory } = (await podStats(BRIEF)).containers[0];
    runtime.usage.mockImplementation(never);
    await clock.advance(1000);
    const answer = podStats(BRIEF);
    await clock.advance(2000);
    expect((await answer).containers[0].memory).toEqual(memory);
  });

  it('leaves out what it cannot read', async () => {
    const { summary, root, runtime, stats } = startNode();
    for (const call of Object.values(runtime)) call.mockRejectedValue(new Error('away'));
    rmSync(`${root}/sys`, { recursive: true });
    const { node, pods } = await summary({ maxAgeMs: 0 });
    expect([node.memory, node.runtime, pods[0].memory, pods[0].containers[0].cpu]).toEqual(Array(4).fill(undefined));
    expect(stats.memory()).toEqual({});
  });

  it('is off, with one notice, on a runtime without the capability', async () => {
    const { summary, get, host } = startNode({ capabilities: {} });
    expect((await summary()).pods).toEqual([]);
    expect((await get('/stats/summary')).status).toBe(404);
    expect(host.logged).toMatchObject([{ level: 'info', message: expect.stringContaining('Statistics are off') }]);
  });
});

describe('disks', () => {
  function withFiles(services) {
    const volumes = [
      { name: 'cache', emptyDir: { sizeLimit: '10Mi' } },
      { name: 'shm', emptyDir: { medium: 'Memory' } },
      { name: 'missing', configMap: { name: 'absent' } },
      { name: 'host', hostPath: { path: '/' } },
    ];
    const node = startNode({ spec: { volumes }, services });
    const fill = (path, size) => node.write(path, randomBytes(size * MiB));
    fill('pods/u-1/volumes/kubernetes.io~empty-dir/cache/deep/file', 4);
    fill('pods/u-1/volumes/kubernetes.io~empty-dir/shm/file', 3);
    fill('pods/u-1/etc-hosts', 1);
    fill('layer/file', 2);
    fill('logs/0.log.20300101', 1);
    const logFile = fill('logs/0.log', 1);
    node.runtime.storage.mockResolvedValue({ layer: { path: `${node.root}/layer` }, logFile });
    return { ...node, fill };
  }

  it('sums layers, logs, the hosts file and volumes on disk, and keeps the figures for a minute', async () => {
    const { podStats, fill, clock } = withFiles();
    const stats = await podStats();
    expect(stats.volume.map((volume) => [volume.name, inMiB(volume), volume.inodesUsed])).toEqual([
      ['cache', 4, 3],
      ['shm', 3, 2],
    ]);
    expect([stats.containers[0].rootfs, stats.containers[0].logs, stats['ephemeral-storage']].map(inMiB)).toEqual([
      2, 2, 9,
    ]);
    fill('layer/more', 1);
    await clock.advance(59_000);
    expect(inMiB((await podStats())['ephemeral-storage'])).toBe(9);
    expect(inMiB((await podStats({ maxDiskAgeMs: 10_000 }))['ephemeral-storage'])).toBe(10);
  });

  it('gives no total until every part has been measured, and then a fresh one however long that took', async () => {
    const { podStats, runtime, clock, root, write } = startNode();
    write('layer/file', randomBytes(2 * MiB));
    let finish;
    runtime.storage.mockReturnValue(new Promise((resolve) => (finish = resolve)));
    const early = podStats();
    await vi.waitUntil(() => runtime.storage.mock.calls.length, { timeout: 15_000 });
    await clock.advance(90_000);
    expect((await early)['ephemeral-storage']).toBeUndefined();
    finish({ layer: { path: `${root}/layer` } });
    const total = (await podStats())['ephemeral-storage'];
    expect([inMiB(total), Date.parse(total.time)]).toEqual([2, clock.now()]);
  });

  it('touches none for CPU and memory alone', async () => {
    const { get, runtime } = withFiles();
    const { json } = await get('/stats/summary', 'only_cpu_and_memory=true');
    expect([json.node.fs, json.pods[0].volume, runtime.storage.mock.calls]).toEqual([undefined, undefined, []]);
  });

  it('gives the file systems, with what the images take', async () => {
    const { stats, host, root } = startNode();
    const { blocks, bsize } = statfsSync(root);
    expect(await stats.fileSystems(host.signal)).toMatchObject({
      nodeFs: { capacityBytes: blocks * bsize },
      imageFs: { capacityBytes: blocks * bsize, usedBytes: 5 * MiB },
      isImageFsSeparate: false,
    });
  });

  it("ends a pod's measurement when the pod goes", async () => {
    const { podStats, runtime, host, clock } = startNode();
    runtime.storage.mockImplementation(never);
    const answer = podStats();
    await vi.waitUntil(() => runtime.storage.mock.calls.length, { timeout: 15_000 });
    host.removePod('u-1');
    expect(runtime.storage.mock.calls[0][1].aborted).toBe(true);
    await clock.advance(2000);
    await answer;
  });

  it('adds claims and ephemeral storage to /metrics', async () => {
    const claim = { name: 'data', pvcRef: { name: 'db', namespace: 'shop' }, usedBytes: 7 };
    const { collect, podStats } = withFiles([provide(VOLUME_STATS, () => ({ measure: async () => [claim] }))]);
    const find = finder(await collect());
    expect(find('kubelet_volume_stats_used_bytes', { namespace: 'shop', persistentvolumeclaim: 'db' })).toBe(7);
    expect(find('podwright_emptydir_limit_bytes', { pod: 'web', volume: 'cache' })).toBe(10 * MiB);
    const sizes = [
      find('podwright_pod_ephemeral_storage_used_bytes', { pod: 'web' }),
      find('podwright_container_rootfs_used_bytes', { container: 'app' }),
      find('podwright_emptydir_used_bytes', { volume: 'shm', medium: 'Memory' }),
    ];
    expect(sizes.map((usedBytes) => inMiB({ usedBytes }))).toEqual([9, 2, 3]);
    expect((await podStats()).volume.at(-1)).toEqual({ ...claim, time: expect.any(String) });
  });
});

it('gives metrics-server each figure with the time at which it was read', async () => {
  const { get, clock } = startNode();
  const readAt = clock.now();
  await get('/metrics/resource');
  await clock.advance(500);
  const families = await get('/metrics/resource');
  expect(families.find(({ name }) => name === 'container_cpu_usage_seconds_total')).toMatchObject({
    type: 'counter',
    samples: [{ labels: { container: 'app', namespace: 'default', pod: 'web' }, value: 2, timestamp: readAt }],
  });
  const find = finder(families);
  expect(find('container_start_time_seconds')).toBe(readAt / 1000 - 10);
  expect([find('node_memory_working_set_bytes'), find('resource_scrape_error')]).toEqual([400 * MiB, 0]);
});
