import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '@podwright/contracts';
import type { Run } from '../machine/shell';
import { cpuWeight, type CgroupDriver, type CgroupLimits, type CgroupName } from './driver';
import type { Hierarchies } from './hierarchies';

const MANAGER = ['org.freedesktop.systemd1', '/org/freedesktop/systemd1', 'org.freedesktop.systemd1.Manager'];

/** A slice's name holds its ancestors', joined by dashes. So a dash within a step must be something else. */
function sliceOf(name: CgroupName): string {
  return `${name.map((step) => step.replaceAll('-', '_')).join('-')}.slice`;
}

function pathOf(name: CgroupName): string {
  return name.map((_, index) => sliceOf(name.slice(0, index + 1))).join('/');
}

/** As `busctl` takes an array of properties: their count, then the name, type and value of each. */
function propertiesOf(limits: CgroupLimits, isV2: boolean): string[] {
  const { cpuShares, cpuQuotaMicros, cpuPeriodMicros, memoryBytes, pids } = limits;
  const numbers = {
    [isV2 ? 'CPUWeight' : 'CPUShares']: cpuShares && isV2 ? cpuWeight(cpuShares) : cpuShares,
    CPUQuotaPeriodUSec: cpuPeriodMicros,
    // systemd keeps whole percents of a core. Rounded down, the pod's quota would be less than its container's.
    CPUQuotaPerSecUSec: cpuQuotaMicros && Math.ceil((cpuQuotaMicros * 100) / cpuPeriodMicros!) * 10_000,
    [isV2 ? 'MemoryMax' : 'MemoryLimit']: memoryBytes,
    TasksMax: pids,
  };
  const properties = [
    ...['CPUAccounting', 'MemoryAccounting', 'TasksAccounting'].map((name) => [name, 'b', 'true']),
    ...Object.entries(numbers).flatMap(([name, value]) => (value === undefined ? [] : [[name, 't', String(value)]])),
  ];
  return [String(properties.length), ...properties.flat()];
}

/** Each cgroup is a transient slice. systemd would undo limits that were written behind its back. */
export function createSystemdDriver(hierarchies: Hierarchies, run: Run): CgroupDriver {
  const { mountPoint, isV2 } = hierarchies;
  const call = (method: string[], signal: AbortSignal): Promise<void> =>
    run(['busctl', 'call', ...MANAGER, ...method], signal);
  return {
    parentFor: sliceOf,
    async apply(name, limits, signal) {
      const slice = sliceOf(name);
      const properties = propertiesOf(limits, isV2);
      try {
        await call(['StartTransientUnit', 'ssa(sv)a(sa(sv))', slice, 'replace', ...properties, '0'], signal);
      } catch (error) {
        if (!/already/.test(messageOf(error))) throw error;
        await call(['SetUnitProperties', 'sba(sv)', slice, 'true', ...properties], signal);
      }
    },
    async remove(name, signal) {
      if (existsSync(join(mountPoint, isV2 ? '' : 'systemd', pathOf(name)))) {
        await call(['StopUnit', 'ss', sliceOf(name), 'replace'], signal).catch((error: unknown) => {
          if (!/not loaded/.test(messageOf(error))) throw error;
        });
      }
      // On v1 the runtime also made it in hierarchies that systemd does not look after.
      await hierarchies.remove(pathOf(name), signal);
    },
  };
}
