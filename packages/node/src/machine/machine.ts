import { availableParallelism, cpus } from 'node:os';
import { messageOf, PodwrightError, type NodeInfo, type Quantity } from '@podwright/contracts';
import { namesIn } from '@podwright/machine';
import { DEFAULT_HARD_THRESHOLDS, parseQuantity, parseThreshold } from '@podwright/pod-model';
import { readGauges, type Gauges } from './gauges';
import { readNodeInfo } from './node-info';
import { textOrEmpty } from './read-text';

/** But for `rootDir`, these are the KubeletConfiguration's fields of the same names, with its defaults. */
export interface MachineOptions {
  /** Its file system is the node's `ephemeral-storage`. */
  rootDir: string;
  maxPods?: number;
  systemReserved?: Record<string, Quantity>;
  kubeReserved?: Record<string, Quantity>;
  /** By signal, a quantity or a percentage. Below it the node reports pressure. */
  evictionHard?: Record<string, Quantity>;
}

/** What a Node's status says of the machine. */
export interface Machine {
  capacity: Record<string, string>;
  allocatable: Record<string, string>;
  nodeInfo: NodeInfo;
  /**
   * The limits of all pods together: what the reservations leave, with `pid` if any is reserved. The hard thresholds are
   * not taken off, so that eviction comes before the OOM killer. Throws `invalid-config` if no pid is left.
   */
  podLimits?: () => Record<string, string>;
  /** Measures again at each call. */
  pressure: () => Promise<{ memory: boolean; disk: boolean; pid: boolean }>;
}

const HUGE_PAGE_POOLS = '/sys/kernel/mm/hugepages';

/** Rejects with `invalid-config` for a setting that is not a quantity, or that reserves more than there is. */
export async function readMachine(options: MachineOptions): Promise<Required<Machine>> {
  // Calls that overlap share one, so that a disk that hangs does not take one thread after another.
  let measuring: Promise<Gauges> | undefined;
  const measure = (): Promise<Gauges> =>
    (measuring ??= readGauges(options.rootDir).finally(() => (measuring = undefined)));
  const [gauges, nodeInfo, hugePages] = await Promise.all([measure(), readNodeInfo(), readHugePages()]);
  const cores = cpus().length || availableParallelism();
  return { ...describeMachine(options, { cores, gauges, hugePages, measure }), nodeInfo };
}

/** The bytes that are set aside in pages of each size, by resource: `hugepages-2Mi`. */
async function readHugePages(): Promise<Record<string, number>> {
  const pools: Record<string, number> = {};
  for (const pool of await namesIn(HUGE_PAGE_POOLS).catch(() => [])) {
    const kib = Number(/\d+/.exec(pool));
    const size = kib % 2 ** 20 === 0 ? `${kib / 2 ** 20}Gi` : kib % 1024 === 0 ? `${kib / 1024}Mi` : `${kib}Ki`;
    pools[`hugepages-${size}`] = kib * 1024 * Number(await textOrEmpty(`${HUGE_PAGE_POOLS}/${pool}/nr_hugepages`));
  }
  return pools;
}

interface Measurements {
  cores: number;
  gauges: Gauges;
  hugePages?: Record<string, number>;
  measure: () => Promise<Gauges>;
}

export function describeMachine(
  options: Omit<MachineOptions, 'rootDir'>,
  { cores, gauges, hugePages = {}, measure }: Measurements,
): Omit<Required<Machine>, 'nodeInfo'> {
  const evictionHard: Record<string, Quantity> = options.evictionHard ?? DEFAULT_HARD_THRESHOLDS;
  const signals = Object.keys(gauges) as (keyof Gauges)[];
  const floors = new Map(signals.map((name) => [name, threshold(name, evictionHard[name], gauges[name].total)]));

  function reserved(resource: string): number {
    const amount = (field: 'systemReserved' | 'kubeReserved'): number =>
      setting(`${field}.${resource}`, options[field]?.[resource] ?? 0, resource === 'cpu' ? -3 : 0);
    return amount('systemReserved') + amount('kubeReserved');
  }

  function left(resource: string, total: number, floor: number = 0): number {
    const rest = total - reserved(resource) - floor;
    if (rest >= 0) return rest;
    throw new PodwrightError(
      'invalid-config',
      `systemReserved, kubeReserved and evictionHard together hold back more ${resource} than this machine has. Lower them.`,
    );
  }

  const pods = String(options.maxPods ?? 110);
  const memory = gauges['memory.available'].total;
  const disk = gauges['nodefs.available'].total;
  const pools = Object.fromEntries(Object.entries(hugePages).map(([name, bytes]) => [name, formatBytes(bytes)]));
  const inHugePages = Object.values(hugePages).reduce((sum, bytes) => sum + bytes, 0);
  const leftForPods = (memoryFloor?: number, diskFloor?: number): Record<string, string> => ({
    cpu: formatMillicores(left('cpu', cores * 1000)),
    memory: formatBytes(Math.max(0, left('memory', memory, memoryFloor) - inHugePages)),
    'ephemeral-storage': formatBytes(left('ephemeral-storage', disk, diskFloor)),
    pods,
    ...pools,
  });
  return {
    capacity: {
      cpu: String(cores),
      memory: formatBytes(memory),
      'ephemeral-storage': formatBytes(disk),
      pods,
      ...pools,
    },
    allocatable: leftForPods(floors.get('memory.available'), floors.get('nodefs.available')),
    podLimits() {
      const [pids, reservedPids] = [gauges['pid.available'].total, reserved('pid')];
      if (pids === 0 || reservedPids === 0) return leftForPods();
      if (pids > reservedPids) return { ...leftForPods(), pid: String(pids - reservedPids) };
      throw new PodwrightError(
        'invalid-config',
        'systemReserved and kubeReserved together hold back every pid of this machine. Lower them.',
      );
    },
    async pressure() {
      const now = await measure();
      const short = (name: keyof Gauges): boolean => now[name].total > 0 && now[name].available < floors.get(name)!;
      return {
        memory: short('memory.available'),
        disk: short('nodefs.available') || short('nodefs.inodesFree'),
        pid: short('pid.available'),
      };
    },
  };
}

function threshold(signal: string, value: Quantity | undefined, total: number): number {
  // The kubelet reads 100% as "never".
  return value === '100%' ? 0 : parseThreshold(`evictionHard["${signal}"]`, value ?? 0)(total);
}

function setting(field: string, quantity: Quantity, scale: number = 0): number {
  try {
    const amount = Math.ceil(parseQuantity(quantity, scale));
    if (amount < 0) throw new RangeError('it must not be negative');
    return amount;
  } catch (cause) {
    throw new PodwrightError('invalid-config', `${field}: ${messageOf(cause)}`, { cause });
  }
}

const formatBytes = (bytes: number): string => (bytes % 1024 || !bytes ? String(bytes) : `${bytes / 1024}Ki`);
const formatMillicores = (amount: number): string => (amount % 1000 ? `${amount}m` : String(amount / 1000));
