import { release, totalmem } from 'node:os';
import { parseQuantity } from '@podwright/pod-model';
import { describe, expect, it } from 'vitest';
import { tempFolder } from '../host.test-kit';
import { describeMachine, readMachine } from './machine';

const GI = 2 ** 30;
const gauges = ({ memory = GI, disk = 50 * GI, inodes = 500, pids = 500 } = {}) => ({
  'memory.available': { available: memory, total: 4 * GI },
  'nodefs.available': { available: disk, total: 100 * GI },
  'nodefs.inodesFree': { available: inodes, total: 1000 },
  'pid.available': { available: pids, total: 1000 },
});
const machine = (options, later = {}) =>
  describeMachine(options, { cores: 4, gauges: gauges(), measure: async () => gauges(later) });

describe('the machine', () => {
  it('is read for real, before its root folder exists', async () => {
    const { capacity, nodeInfo } = await readMachine({ rootDir: `${tempFolder()}/not/yet` });
    expect(parseQuantity(capacity.memory)).toBe(totalmem());
    expect(parseQuantity(capacity['ephemeral-storage'])).toBeGreaterThan(0);
    expect(nodeInfo.kernelVersion).toBe(release());
    expect(nodeInfo.architecture).not.toBe('x64');
  });

  it('allots what is left after the reservations and the eviction thresholds', () => {
    const { capacity, allocatable } = machine({
      maxPods: 30,
      systemReserved: { cpu: '100m', memory: '1Gi' },
      kubeReserved: { cpu: 0.4 },
    });
    expect(capacity).toEqual({ cpu: '4', memory: '4194304Ki', 'ephemeral-storage': '104857600Ki', pods: '30' });
    expect(allocatable).toEqual({ cpu: '3500m', memory: '3043328Ki', 'ephemeral-storage': '94371840Ki', pods: '30' });
  });

  it('limits all pods together by the reservations alone', () => {
    const limits = machine({ systemReserved: { memory: '1Gi', pid: 100 }, kubeReserved: { pid: '200' } }).podLimits();
    expect(limits).toMatchObject({ cpu: '4', memory: '3145728Ki', pid: '700' });
    expect(machine({}).podLimits()).not.toHaveProperty('pid');
    expect(machine({ kubeReserved: { pid: 1000 } }).podLimits).toThrow('every pid');
  });

  it('offers huge pages, and takes them off the allocatable memory', () => {
    const hugePages = { 'hugepages-2Mi': GI, 'hugepages-1Gi': 0 };
    const { capacity, allocatable } = describeMachine({ evictionHard: {} }, { cores: 4, gauges: gauges(), hugePages });
    expect(capacity).toMatchObject({ memory: '4194304Ki', 'hugepages-2Mi': '1048576Ki', 'hugepages-1Gi': '0' });
    expect(allocatable).toMatchObject({ memory: '3145728Ki', 'hugepages-2Mi': '1048576Ki' });
  });

  it.each([
    [undefined, {}, {}],
    [undefined, { memory: 2 ** 20 }, { memory: true }],
    [undefined, { disk: 9 * GI }, { disk: true }],
    [undefined, { inodes: 49 }, { disk: true }],
    [{ 'pid.available': '7.5%' }, { pids: 74, disk: 0 }, { pid: true }],
    [{ 'nodefs.available': '100%' }, { disk: 0 }, {}],
  ])('with thresholds %j and %j left, reports %j', async (evictionHard, left, pressure) => {
    expect(await machine({ evictionHard }, left).pressure()).toEqual({
      memory: false,
      disk: false,
      pid: false,
      ...pressure,
    });
  });

  it.each([
    [{ kubeReserved: { memory: 'lots' } }, /^kubeReserved\.memory: "lots" is not a quantity/],
    [{ evictionHard: { 'memory.available': '-1%' } }, /memory\.available.*negative/],
    [{ systemReserved: { cpu: 5 } }, /more cpu than this machine has/],
  ])('refuses %j', (options, message) => {
    expect(() => machine(options)).toThrow(message);
  });
});
