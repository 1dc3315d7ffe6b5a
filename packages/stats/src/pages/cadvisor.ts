import { cpus } from 'node:os';
import type { MetricFamily } from '@podwright/contracts';
import type { DiskIo } from '../kernel/cgroups';
import type { Kernel, NetworkInterface } from '../kernel/kernel';
import type { Network } from '../pod-meter';
import type { Sample } from '../sampler';
import type { Usage } from '../usage';
import { familiesOf, toSeconds, type Definition, type Labels } from './series';

/** A cgroup: a container's, a pod's, that of all pods, or the root. */
interface Group {
  labels: Labels;
  usage?: Usage;
  network?: Network;
  startedAt?: number;
}

/** The kernel counts periods only under a quota, and alerts divide by them. */
const underQuota = ({ cpu }: Usage, figure?: number): number | undefined => (cpu?.quotaMicros ? figure : undefined);

// prettier-ignore
const USAGE: Definition<Usage & Group>[] = [
  ['container_cpu_usage_seconds_total', 'CPU time used.', (u) => toSeconds(u.cpu?.nanoseconds, 1e9)],
  ['container_cpu_cfs_periods_total', 'Periods of the CPU quota in which it ran.', (u) => underQuota(u, u.cpu?.periods)],
  ['container_cpu_cfs_throttled_periods_total', 'Periods in which it was throttled.', (u) => underQuota(u, u.cpu?.throttledPeriods)],
  ['container_cpu_cfs_throttled_seconds_total', 'Time for which it was throttled.', (u) => underQuota(u, u.cpu?.throttledSeconds)],
  ['container_memory_working_set_bytes', 'Memory in use, less inactive page cache.', (u) => u.memory?.workingSet],
  ['container_memory_usage_bytes', 'Memory in use.', (u) => u.memory?.usage],
  ['container_memory_rss', 'Bytes of anonymous memory.', (u) => u.memory?.rss],
  ['container_memory_cache', 'Bytes of page cache.', (u) => u.memory?.cache],
  ['container_memory_swap', 'Bytes of swap in use.', (u) => u.memory?.swap],
  ['container_threads', 'Threads that it has.', (u) => u.processes],
  ['container_spec_cpu_period', 'Microseconds in a period of the CPU quota.', (u) => u.cpu?.periodMicros],
  ['container_spec_cpu_quota', 'Microseconds of CPU that it may use in a period.', (u) => u.cpu?.quotaMicros],
  ['container_spec_memory_limit_bytes', 'The memory limit, or 0 with none.', (u) => u.cgroup && u.memory ? (u.memory.limit ?? 0) : undefined],
  ['container_start_time_seconds', 'When it started.', (u) => toSeconds(u.startedAt, 1000)],
  ['container_last_seen', 'When it was last measured, in seconds since the epoch.', (u) => Math.floor(u.at / 1000)],
];

const DISK: Definition<DiskIo>[] = [
  ['container_fs_reads_total', 'Reads completed.', ({ reads }) => reads],
  ['container_fs_writes_total', 'Writes completed.', ({ writes }) => writes],
  ['container_fs_reads_bytes_total', 'Bytes read.', ({ readBytes }) => readBytes],
  ['container_fs_writes_bytes_total', 'Bytes written.', ({ writeBytes }) => writeBytes],
];

const NETWORK = (['receive', 'transmit'] as const).flatMap((way): Definition<NetworkInterface>[] => [
  [`container_network_${way}_bytes_total`, `Bytes in the ${way} direction.`, (link) => link[way].bytes],
  [`container_network_${way}_packets_total`, `Packets in the ${way} direction.`, (link) => link[way].packets],
  [`container_network_${way}_packets_dropped_total`, `Packets dropped on ${way}.`, (link) => link[way].dropped],
  [`container_network_${way}_errors_total`, `Errors on ${way}.`, (link) => link[way].errors],
]);

/** Queries tell a container from the cgroups above it by its `container` and `image`, which the others leave empty. */
function groupsOf({ node, pods }: Sample): Group[] {
  const group = (labels: Labels, rest: Omit<Group, 'labels'>): Group => ({
    ...rest,
    labels: { container: '', id: rest.usage?.cgroup ?? '', image: '', name: '', namespace: '', pod: '', ...labels },
  });
  return [
    group({}, { usage: node.usage, network: node.network }),
    group({}, { usage: node.pods }),
    ...pods.flatMap(({ pod: { metadata }, containers, usage, network }) => {
      const pod = { namespace: metadata.namespace, pod: metadata.name };
      return [
        // A sum of containers falls when one restarts, which a counter must not.
        group(pod, { usage: usage?.cgroup ? usage : undefined, network }),
        ...containers.map(({ id, name, image, usage, startedAt }) =>
          group({ ...pod, container: name, image, name: id }, { usage, startedAt }),
        ),
      ];
    }),
  ];
}

/** `/metrics/cadvisor`: those of cAdvisor's series that the usual dashboards and alerts read. */
export function cadvisorFamilies(sample: Sample, kernel: Kernel): MetricFamily[] {
  const groups = groupsOf(sample);
  const measured = groups.flatMap((group) => (group.usage ? { ...group, ...group.usage } : []));
  const devices = new Set(measured.flatMap(({ io }) => io.map(({ device }) => device)));
  const names = new Map([...devices].map((device) => [device, kernel.deviceName(device)]));
  const disks = measured.flatMap(({ labels, at, io }) =>
    io.map((disk) => ({ ...disk, at, labels: { ...labels, device: names.get(disk.device)! } })),
  );
  const links = groups.flatMap(
    ({ labels, network }) =>
      network?.interfaces.map((link) => ({ ...link, at: network.at, labels: { ...labels, interface: link.name } })) ??
      [],
  );
  return [
    ...familiesOf(measured, USAGE),
    ...familiesOf<(typeof disks)[0]>(disks, DISK),
    ...familiesOf<(typeof links)[0]>(links, NETWORK),
    ...familiesOf(
      [{ labels: {} }],
      [
        ['machine_cpu_cores', 'Logical CPUs of the machine.', () => cpus().length],
        ['machine_memory_bytes', 'Memory of the machine.', () => kernel.memory()?.total],
      ],
    ),
  ];
}
