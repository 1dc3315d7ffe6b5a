import { release, totalmem } from 'node:os';
import { parseQuantity } from '@podwright/pod-model';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { tempFolder } from '../host.test-kit';
import { describeMachine, readMachine } from './machine';
import { chooseNodeIp } from './node-ip';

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

describe('the default node IP', () => {
  const v4 = (address) => ({ family: 'IPv4', address, internal: false });
  const v6 = (address) => ({ family: 'IPv6', address, internal: false });
  const lo = [{ ...v4('127.0.0.1'), internal: true }];
  const route = (name, metric) => `${name}\t00000000\t0101A8C0\t0003\t0\t0\t${metric}\t00000000\t0\t0\t0`;

  it('is that of the best default route', () => {
    const interfaces = {
      lo,
      docker0: [v4('172.17.0.1')],
      wlan0: [v4('10.0.0.9')],
      eth0: [v4('169.254.0.3'), v4('10.0.0.2')],
    };
    expect(chooseNodeIp({ v4: `${route('wlan0', 600)}\n${route('eth0', 100)}`, v6: '' }, interfaces)).toBe('10.0.0.2');
  });

  it('is IPv6 where only that has a default route', () => {
    const zero = '0'.repeat(32);
    const routes = { v4: '', v6: `${zero} 00 ${zero} 00 ${zero} 00000400 00000001 00000000 00000003     eth0` };
    expect(chooseNodeIp(routes, { docker0: [v4('172.17.0.1')], eth0: [v6('fe80::1'), v6('fd00::2')] })).toBe('fd00::2');
  });

  it('falls back on any address and then the loopback, whatever the tables hold', () => {
    const property = fc.property(fc.record({ v4: fc.string(), v6: fc.string() }), (routes) => {
      expect(chooseNodeIp(routes, { lo, eth0: [v4('10.0.0.2')] })).toBe('10.0.0.2');
      expect(chooseNodeIp(routes, { lo })).toBe('127.0.0.1');
    });
    fc.assert(property, { seed: 1 });
  });
});
