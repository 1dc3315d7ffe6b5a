import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, PodwrightError, type Pod, type PodStep, type QosClass } from '@podwright/contracts';
import {
  cgroupPath,
  findCgroupHierarchies,
  ignoreMissing,
  podCgroupName,
  qosCgroupName,
  type CgroupName,
} from '@podwright/machine';
import { amountOf, podAmountOf, qosClassOf } from '@podwright/pod-model';
import { cpuQuota, cpuShares, hugePageLimits, podLimitOf } from '../container/resources';
import type { SetupDeps } from '../deps';
import type { CgroupOptions } from '../options';
import { createQueue } from '../pacing';
import { enforceAllocatable } from './allocatable';
import { createCgroupfsDriver } from './cgroupfs';
import type { CgroupDriver, CgroupLimits } from './driver';
import { createSystemdDriver } from './systemd';

const QOS_CLASSES: QosClass[] = ['Guaranteed', 'Burstable', 'BestEffort'];

/** Gives each pod a cgroup. `kubepods` holds the Guaranteed pods, and a cgroup for each of the other two classes. */
export function cgroupStep(deps: SetupDeps, options: CgroupOptions): PodStep<SetupDeps> {
  const { root, mountPoint, enforceAllocatable: isEnforced = true, podPidsLimit = 0 } = options;
  const hierarchies = findCgroupHierarchies(mountPoint);
  const driverNamed = (name: CgroupOptions['driver']): CgroupDriver =>
    (name === 'systemd' ? createSystemdDriver : createCgroupfsDriver)(hierarchies, deps.clock);
  let driver = driverNamed(options.driver);
  let hasAskedRuntime = false;
  const nameOf = (pod: Pod): CgroupName => podCgroupName(pod.metadata.uid, qosClassOf(pod), root);
  const pods = new Map<string, { qos: QosClass; millicores: number }>();
  let classesMade: Promise<void> | undefined;
  const burstableWrites = createQueue();
  let burstableShares: number | undefined;

  /** As on the kubelet, the runtime's answer outranks the setting: it can use no other driver's names. */
  async function adoptRuntimeDriver(signal: AbortSignal): Promise<void> {
    if (hasAskedRuntime) return;
    const name = await deps.runtime.cgroupDriver?.(signal);
    if (name && !hasAskedRuntime) driver = driverNamed(name);
    hasAskedRuntime = true;
  }

  async function makeClasses(): Promise<void> {
    const allocatable = (name: string): number =>
      amountOf({ limits: { ...deps.allocatable, ...options.limits } }, 'limits', name);
    const applyToAll = (limits: CgroupLimits): Promise<void> =>
      driver.apply(qosCgroupName('Guaranteed', root), limits, deps.signal);
    const shares = { cpuShares: cpuShares(allocatable('cpu')) };
    const limits = { ...shares, memoryBytes: allocatable('memory'), pids: allocatable('pid') || undefined };
    await (isEnforced ? enforceAllocatable(deps, limits, applyToAll) : applyToAll(shares));
    await driver.apply(qosCgroupName('BestEffort', root), { cpuShares: cpuShares(0) }, deps.signal);
  }

  /** Burstable pods together get the shares that they ask for. One write at a time, so that the last sum stands. */
  const updateBurstableShares = (): Promise<void> =>
    burstableWrites(async () => {
      const burstable = [...pods.values()].filter(({ qos }) => qos === 'Burstable');
      const shares = cpuShares(burstable.reduce((sum, { millicores }) => sum + millicores, 0));
      if (shares !== burstableShares)
        await driver.apply(qosCgroupName('Burstable', root), { cpuShares: shares }, deps.signal);
      burstableShares = shares;
    });

  /** Notes what the pod requests, and gives its limits. The overhead is in both. */
  function register(pod: Pod): CgroupLimits {
    const qos = qosClassOf(pod);
    const millicores = qos === 'BestEffort' ? 0 : podAmountOf(pod, 'requests', 'cpu');
    pods.set(pod.metadata.uid, { qos, millicores });
    return {
      cpuShares: cpuShares(millicores),
      ...cpuQuota(podLimitOf(pod, 'cpu'), deps.options),
      memoryBytes: podLimitOf(pod, 'memory') || undefined,
      hugePages: hugePageLimits(deps, (name) => podAmountOf(pod, 'limits', name)),
      pids: podPidsLimit > 0 ? podPidsLimit : undefined,
    };
  }

  const folderOf = (controller: string, pod: Pod): string =>
    hierarchies.folderOf(controller, cgroupPath(nameOf(pod), driver.name));

  async function hasContainers(pod: Pod): Promise<boolean> {
    const entries = await readdir(folderOf('cpu', pod), { withFileTypes: true }).catch(ignoreMissing);
    return entries?.some((entry) => entry.isDirectory()) ?? false;
  }

  /** On v2 the kernel would meet a lower limit by killing. */
  async function requireMemoryFits(pod: Pod, limit: number): Promise<void> {
    const read = async (file: string): Promise<number> =>
      parseInt((await readFile(join(folderOf('memory', pod), file), 'utf8').catch(ignoreMissing)) ?? '');
    const [used, current] = await Promise.all(
      (hierarchies.isV2 ? ['memory.current', 'memory.max'] : ['memory.usage_in_bytes', 'memory.limit_in_bytes']).map(
        read,
      ),
    );
    if (current! <= limit || !(used! >= limit)) return;
    throw new PodwrightError(
      'conflict',
      `cannot decrease memory limits: the pod uses ${used} bytes, and would get ${limit}`,
    );
  }

  return {
    async prepare({ pod, signal }) {
      await adoptRuntimeDriver(signal);
      if (pods.has(pod.metadata.uid)) return;
      const limits = register(pod);
      try {
        await (classesMade ??= makeClasses());
        await updateBurstableShares();
        // An adopted pod may be in the middle of a resize, where its cgroup must shrink after its containers.
        if (!(await hasContainers(pod))) await driver.apply(nameOf(pod), limits, signal);
      } catch (cause) {
        pods.delete(pod.metadata.uid);
        classesMade = undefined;
        signal.throwIfAborted();
        const advice = "Check that the agent is root and that cgroupDriver is the machine's, or turn cgroupsPerQOS off";
        throw new PodwrightError('operation-failed', `Cannot make the pod's cgroup: ${messageOf(cause)}. ${advice}`, {
          cause,
        });
      }
    },
    adjustSandbox: ({ pod }) => ({ cgroupParent: cgroupPath(nameOf(pod), driver.name) }),
    async resize({ pod, signal }) {
      await adoptRuntimeDriver(signal);
      await (classesMade ??= makeClasses()).catch((error: Error) => ((classesMade = undefined), Promise.reject(error)));
      const { memoryBytes = Infinity, cpuQuotaMicros = Infinity, ...rest } = register(pod);
      await requireMemoryFits(pod, memoryBytes);
      await updateBurstableShares();
      await driver.apply(nameOf(pod), { ...rest, memoryBytes, cpuQuotaMicros }, signal);
    },
    async release(uid, signal) {
      await adoptRuntimeDriver(signal);
      const known = pods.get(uid)?.qos;
      await Promise.all(
        (known ? [known] : QOS_CLASSES).map((qos) => driver.remove(podCgroupName(uid, qos, root), signal)),
      );
      if (pods.delete(uid)) await updateBurstableShares();
    },
  };
}
