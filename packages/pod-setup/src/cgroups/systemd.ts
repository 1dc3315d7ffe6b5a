import { basename } from 'node:path';
import { messageOf, type Clock } from '@podwright/contracts';
import { cgroupPath, exists, type CgroupHierarchies, type CgroupName } from '@podwright/machine';
import { DEFAULT_CPU_PERIOD_MICROS } from '../container/resources';
import { callSystemd, type DbusValue } from './dbus';
import { cpuWeight, type CgroupDriver, type CgroupLimits } from './driver';
import { removeCgroup } from './remove-cgroup';

const NO_LIMIT = 2n ** 64n - 1n;

const sliceOf = (name: CgroupName): DbusValue => ['s', basename(cgroupPath(name, 'systemd'))];

const property = (name: string, value: DbusValue): DbusValue[] => [
  ['s', name],
  ['v', value],
];

/** As on the kubelet's slices. It can be set only as a unit starts. */
const NO_DEFAULT_DEPENDENCIES = property('DefaultDependencies', ['b', 0]);

function propertiesOf(limits: CgroupLimits, isV2: boolean): DbusValue[][] {
  const { cpuShares, cpuQuotaMicros, cpuPeriodMicros = DEFAULT_CPU_PERIOD_MICROS, memoryBytes, pids } = limits;
  const numbers = {
    [isV2 ? 'CPUWeight' : 'CPUShares']: cpuShares && isV2 ? cpuWeight(cpuShares) : cpuShares,
    // systemd has this property only since version 242, so the default goes unsaid.
    CPUQuotaPeriodUSec: cpuPeriodMicros === DEFAULT_CPU_PERIOD_MICROS ? undefined : cpuPeriodMicros,
    // systemd keeps whole percents of a core. Rounded down, the pod's quota would be less than its container's.
    CPUQuotaPerSecUSec: cpuQuotaMicros && Math.ceil((cpuQuotaMicros * 100) / cpuPeriodMicros) * 10_000,
    [isV2 ? 'MemoryMax' : 'MemoryLimit']: memoryBytes,
    TasksMax: pids,
  };
  const accounting = ['CPU', 'Memory', 'Tasks', isV2 ? 'IO' : 'BlockIO'].map((name) =>
    property(`${name}Accounting`, ['b', 1]),
  );
  const set = Object.entries(numbers).flatMap(([name, value]) =>
    value === undefined ? [] : [property(name, ['t', value >= NO_LIMIT ? NO_LIMIT : BigInt(Math.round(value))])],
  );
  return [...accounting, ...set];
}

/** Each cgroup is a transient slice. systemd would undo limits that were written behind its back. */
export function createSystemdDriver(hierarchies: CgroupHierarchies, clock: Clock): CgroupDriver {
  return {
    name: 'systemd',
    async apply(name, limits, signal) {
      const properties = propertiesOf(limits, hierarchies.isV2);
      try {
        await callSystemd(
          'StartTransientUnit',
          [sliceOf(name), ['s', 'replace'], ['a(sv)', [...properties, NO_DEFAULT_DEPENDENCIES]], ['a(sa(sv))', []]],
          signal,
        );
      } catch (error) {
        if (!/already/.test(messageOf(error))) throw error;
        await callSystemd('SetUnitProperties', [sliceOf(name), ['b', 1], ['a(sv)', properties]], signal);
      }
    },
    async remove(name, signal) {
      const path = cgroupPath(name, 'systemd');
      if (await exists(hierarchies.folderOf('systemd', path))) {
        await callSystemd('StopUnit', [sliceOf(name), ['s', 'replace']], signal).catch((error: unknown) => {
          if (!/not loaded/.test(messageOf(error))) throw error;
        });
      }
      // On v1 the runtime also made it in hierarchies that systemd does not look after.
      await removeCgroup(hierarchies, path, { clock, signal });
    },
  };
}
