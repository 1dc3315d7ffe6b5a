import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { METRICS, provide } from '@podwright/contracts';
import { createManualClock, memoryRuntime, pod, testHost } from '@podwright/testing';
import { onTestFinished, vi } from 'vitest';
import { createKernel } from './kernel/kernel';
import { statsOn } from './stats';

export const MiB = 2 ** 20;
export const POD_CGROUP = '/kubepods/burstable/podu-1';
const NET_DEV = `Inter-|   Receive                                                |  Transmit
 face |bytes    packets errs drop fifo frame compressed multicast|bytes    packets errs drop fifo colls carrier compressed
    lo:     900       9    0    0    0     0          0         0      900       9    0    0    0     0       0          0
  eth0:1000      10    1    2    0     0          0         0     2000      20    3    4    0     0       0          0
`;

const table = (entries) => Object.entries(entries).reduce((text, entry) => `${text}${entry.join(' ')}\n`, '');

/** A cgroup's files by controller, as each version of cgroups writes them. */
const CGROUP_FILES = {
  v1: ({ seconds, anon, inactive, active, limit, quota, tasks }) => ({
    'memory/memory.usage_in_bytes': anon + inactive + active,
    'memory/memory.limit_in_bytes': limit ?? '9223372036854771712',
    'memory/memory.stat': table({
      rss: 0,
      total_cache: inactive + active,
      total_rss: anon,
      total_swap: 0,
      total_pgfault: 7,
      total_pgmajfault: 1,
      total_inactive_file: inactive,
      total_active_file: active,
    }),
    'cpuacct/cpuacct.usage': seconds * 1e9,
    'cpu/cpu.stat': table({ nr_periods: 50, nr_throttled: 5, throttled_time: 2e9 }),
    'cpu/cpu.cfs_quota_us': quota ?? -1,
    'cpu/cpu.cfs_period_us': 100_000,
    'blkio/blkio.throttle.io_serviced_recursive': '8:0 Read 3\n8:0 Write 4\n8:0 Total 7\nTotal 7',
    'blkio/blkio.throttle.io_service_bytes_recursive': '8:0 Read 300\n8:0 Write 400\n8:0 Total 700\nTotal 700',
    'pids/pids.current': tasks,
  }),
  v2: ({ seconds, anon, inactive, active, limit, quota, tasks }, isRoot) => ({
    ...(!isRoot && {
      '/memory.current': anon + inactive + active,
      '/memory.max': limit ?? 'max',
      '/memory.swap.current': 0,
      '/cpu.max': `${quota ?? 'max'} 100000`,
      '/pids.current': tasks,
    }),
    '/cgroup.controllers': 'cpu io memory pids',
    '/memory.stat': table({
      anon,
      file: inactive + active,
      inactive_file: inactive,
      active_file: active,
      pgfault: 7,
      pgmajfault: 1,
    }),
    '/cpu.stat': table({ usage_usec: seconds * 1e6, nr_periods: 50, nr_throttled: 5, throttled_usec: 2e6 }),
    '/io.stat': '8:0 rbytes=300 wbytes=400 rios=3 wios=4 dbytes=0 dios=0',
  }),
};

/** A node of 1 GiB in a temporary folder. Its pod `u-1` has the sandbox `s1` and the container `c1`, 10 s old. */
export function startNode({ version = 'v1', podCgroup = POD_CGROUP, spec = {}, capabilities, services = [] } = {}) {
  const root = mkdtempSync(join(tmpdir(), 'podwright-stats-'));
  const clock = createManualClock();

  function write(path, contents) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), Buffer.isBuffer(contents) ? contents : `${contents}\n`);
    return join(root, path);
  }
  function setCgroup(path, figures) {
    const all = { seconds: 1, anon: 0, inactive: 0, active: 0, tasks: 3, ...figures };
    for (const [file, contents] of Object.entries(CGROUP_FILES[version](all, path === '/'))) {
      const [controller, name] = file.split('/');
      write(join('sys/fs/cgroup', controller, path, name), contents);
    }
  }
  function setProcess(pid, cgroup) {
    write(`proc/${pid}/cgroup`, version === 'v2' ? `0::${cgroup}` : `5:cpu,cpuacct:/x\n4:memory:${cgroup}\n0::/`);
    write(`proc/${pid}/net/dev`, NET_DEV);
  }

  write('proc/meminfo', 'MemTotal:        1048576 kB\nSwapTotal:             0 kB\nSwapFree:              0 kB');
  write('proc/loadavg', '0.10 0.20 0.30 2/345 6789');
  write('proc/sys/kernel/pid_max', 32_768);
  write('proc/sys/kernel/threads-max', 30_000);
  write('sys/dev/block/8:0/uevent', 'MAJOR=8\nMINOR=0\nDEVNAME=sda');
  setCgroup('/', { seconds: 100, anon: 300 * MiB, inactive: 200 * MiB, active: 100 * MiB });
  setCgroup('/kubepods', { anon: 60 * MiB, limit: 900 * MiB });
  setCgroup(podCgroup, { seconds: 3, anon: 50 * MiB, tasks: 4 });
  const ofApp = { seconds: 2, anon: 40 * MiB, inactive: 8 * MiB, active: 4 * MiB, limit: 128 * MiB, quota: 50_000 };
  setCgroup(`${podCgroup}/c1`, ofApp);
  setProcess(10, `${podCgroup}/s1`);
  // Below the container's own cgroup, as an init system puts itself.
  setProcess(11, `${podCgroup}/c1/init.scope`);

  const runtime = {
    pid: vi.fn(async (id) => ({ s1: 10, c1: 11 })[id]),
    usage: vi.fn(async () => ({ cpuNanoseconds: 5e9, workingSetBytes: MiB })),
    storage: vi.fn(async () => ({})),
    imageStore: vi.fn(async () => ({ path: root, usedBytes: 5 * MiB })),
  };
  const collectors = [];
  const metrics = { add: (collect) => collectors.push(collect), format: (families) => families };
  const host = testHost({
    clock,
    runtime: { ...memoryRuntime({ clock }).runtime, capabilities: capabilities ?? { stats: true }, stats: runtime },
    services: [provide(METRICS, () => metrics), ...services],
  });
  onTestFinished(() => {
    host.stop();
    rmSync(root, { recursive: true });
  });

  function runContainer(id, stage) {
    const startedAt = new Date(clock.now() - 10_000).toISOString();
    const app = { name: 'app', image: 'app:1', containerID: `memory://${id}`, state: { running: { startedAt } } };
    const status = { phase: 'Running', qosClass: 'Burstable', startTime: startedAt, containerStatuses: [app] };
    host.putPod(pod(spec, { uid: 'u-1' }), { sandbox: { id: 's1', state: 'ready' }, status, stage });
  }
  runContainer('c1');

  const plugin = statsOn(createKernel(root), { rootDir: root, cgroupRoot: '/' });
  plugin.start(host);
  const stats = plugin.provides[0].get();
  const { signal } = host;
  const summary = (options) => stats.summary({ signal, ...options });
  return {
    root,
    host,
    clock,
    runtime,
    stats,
    summary,
    write,
    setCgroup,
    runContainer,
    podStats: async (options) => (await summary(options)).pods[0],
    get: (path, query) => plugin.routes[`GET ${path}`]({ host, signal, query: new URLSearchParams(query) }),
    collect: () => collectors[0](),
  };
}
