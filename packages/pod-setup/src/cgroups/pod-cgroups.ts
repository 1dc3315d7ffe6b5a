import { messageOf, PodwrightError, type Pod, type QosClass } from '@podwright/contracts';
import { amountOf, podAmountOf, qosClassOf } from '@podwright/pod-model';
import { cpuQuota, cpuShares, podLimitOf } from '../container/resources';
import { fileName } from '../layout';
import type { CgroupOptions } from '../options';
import type { Workshop } from '../workshop';
import { createCgroupfsDriver } from './cgroupfs';
import type { CgroupDriver, CgroupName } from './driver';
import { findHierarchies } from './hierarchies';
import { createSystemdDriver } from './systemd';

/** `kubepods` holds the Guaranteed pods, and a cgroup for each of the other two classes. */
export interface PodCgroups {
  /** For after `ensure`, which finds out the driver. */
  parentFor(pod: Pod): string;
  /** Does nothing for a pod that it has made one for: a resize is never granted. */
  ensure(pod: Pod, signal: AbortSignal): Promise<void>;
  remove(uid: string, signal: AbortSignal): Promise<void>;
}

export function createPodCgroups(workshop: Workshop, options: CgroupOptions): PodCgroups {
  const { root = '/', mountPoint = '/sys/fs/cgroup', enforceAllocatable = true, podPidsLimit = 0 } = options;
  const hierarchies = findHierarchies(mountPoint, workshop.clock);
  const driverNamed = (name: CgroupOptions['driver']): CgroupDriver =>
    name === 'systemd' ? createSystemdDriver(hierarchies, workshop.run) : createCgroupfsDriver(hierarchies);
  let driver = driverNamed(options.driver);
  let hasAsked = false;
  const top = [...root.split('/').filter(Boolean), 'kubepods'];
  const classes: Record<QosClass, CgroupName> = {
    Guaranteed: top,
    Burstable: [...top, 'burstable'],
    BestEffort: [...top, 'besteffort'],
  };
  const nameOf = (uid: string, qos: QosClass): CgroupName => [...classes[qos], `pod${fileName(uid)}`];
  const made = new Map<string, { qos: QosClass; millicores: number }>();
  let classesMade: Promise<void> | undefined;
  let weighing: Promise<void> = Promise.resolve();
  let burstableShares: number | undefined;

  /** As on the kubelet, the runtime's word outranks the setting: it can use no other driver's names. */
  async function adoptRuntimeDriver(signal: AbortSignal): Promise<void> {
    if (hasAsked) return;
    const name = await workshop.runtime.cgroupDriver?.(signal);
    if (name && !hasAsked) driver = driverNamed(name);
    hasAsked = true;
  }

  async function makeClasses(): Promise<void> {
    const allocatable = (name: string): number => amountOf({ limits: workshop.allocatable }, 'limits', name);
    const memoryBytes = enforceAllocatable ? allocatable('memory') : undefined;
    await driver.apply(top, { cpuShares: cpuShares(allocatable('cpu')), memoryBytes }, workshop.signal);
    await driver.apply(classes.BestEffort, { cpuShares: cpuShares(0) }, workshop.signal);
  }

  /** Burstable pods together weigh as much as they ask for. One write at a time, so that the last sum stands. */
  function weighBurstable(): Promise<void> {
    const weigh = async (): Promise<void> => {
      const burstable = [...made.values()].filter(({ qos }) => qos === 'Burstable');
      const shares = cpuShares(burstable.reduce((sum, { millicores }) => sum + millicores, 0));
      if (shares !== burstableShares) await driver.apply(classes.Burstable, { cpuShares: shares }, workshop.signal);
      burstableShares = shares;
    };
    return (weighing = weighing.then(weigh, weigh));
  }

  return {
    parentFor: (pod) => driver.parentFor(nameOf(pod.metadata.uid, qosClassOf(pod))),
    async ensure(pod, signal) {
      const { uid } = pod.metadata;
      await adoptRuntimeDriver(signal);
      if (made.has(uid)) return;
      const qos = qosClassOf(pod);
      const millicores = qos === 'BestEffort' ? 0 : podAmountOf(pod, 'requests', 'cpu');
      const limits = {
        cpuShares: cpuShares(millicores),
        ...cpuQuota(podLimitOf(pod, 'cpu'), workshop.options),
        memoryBytes: podLimitOf(pod, 'memory') || undefined,
        pids: podPidsLimit > 0 ? podPidsLimit : undefined,
      };
      made.set(uid, { qos, millicores });
      try {
        await (classesMade ??= makeClasses());
        await weighBurstable();
        await driver.apply(nameOf(uid, qos), limits, signal);
      } catch (cause) {
        made.delete(uid);
        classesMade = undefined;
        signal.throwIfAborted();
        const advice = "Check that the agent is root and that cgroupDriver is the machine's, or turn cgroupsPerQOS off";
        throw new PodwrightError('operation-failed', `Cannot make the pod's cgroup: ${messageOf(cause)}. ${advice}`, {
          cause,
        });
      }
    },
    async remove(uid, signal) {
      await adoptRuntimeDriver(signal);
      const qos = made.get(uid)?.qos;
      const candidates = qos ? [qos] : (Object.keys(classes) as QosClass[]);
      await Promise.all(candidates.map((candidate) => driver.remove(nameOf(uid, candidate), signal)));
      if (made.delete(uid)) await weighBurstable();
    },
  };
}
