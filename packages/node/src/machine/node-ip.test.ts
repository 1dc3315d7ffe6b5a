import { lookup } from 'node:dns/promises';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { put, tempFolder } from '../host.test-kit';
import { defaultNodeIp, noteNodeIp } from './node-ip';
import { textOrEmpty } from './read-text';

vi.mock('node:dns/promises');
vi.mock('node:os', { spy: true });
vi.mock('./read-text', { spy: true });
const { textOrEmpty: readText } = await vi.importActual('./read-text');

const ZERO = '0'.repeat(32);
const route = (name, metric = 0) => `${name}\t00000000\t0101A8C0\t0003\t0\t0\t${metric}\t00000000\t0\t0\t0`;
const route6 = (name) => `${ZERO} 00 ${ZERO} 00 ${ZERO} 00000400 00000001 00000000 00000003     ${name}`;

function machine({ v4 = '', v6 = '', dns = [], ...addresses }) {
  const tables = { '/proc/net/route': v4, '/proc/net/ipv6_route': v6 };
  const entries = Object.entries(addresses).map(([name, all]) => [name, all.map((address) => ({ address }))]);
  vi.mocked(textOrEmpty).mockImplementation(async (file) => tables[file] ?? readText(file));
  vi.mocked(lookup).mockResolvedValue(dns.map((address) => ({ address })));
  const lo = [{ address: '127.0.0.1', internal: true }];
  vi.mocked(networkInterfaces).mockReturnValue({ lo, ...Object.fromEntries(entries) });
}
const twoNetworks = { v4: route('public'), public: ['203.0.113.5'], private: ['10.0.0.5'] };

it('is that of the best default route', async () => {
  const v4 = `${route('wlan0', 600)}\n${route('eth0', 100)}`;
  machine({ v4, docker0: ['172.17.0.1'], wlan0: ['10.0.0.9'], eth0: ['169.254.0.3', '10.0.0.2'] });
  expect(await defaultNodeIp()).toBe('10.0.0.2');
});

it('is IPv6 where only that has a default route, or where it is preferred', async () => {
  machine({ v6: route6('eth0'), docker0: ['172.17.0.1'], eth0: ['fe80::1', 'fd00::2'] });
  expect(await defaultNodeIp()).toBe('fd00::2');
  machine({ v4: route('eth0'), v6: route6('eth0'), eth0: ['10.0.0.2', 'fd00::2'] });
  expect([await defaultNodeIp(), await defaultNodeIp({ preferIpv6: true })]).toEqual(['10.0.0.2', 'fd00::2']);
});

it("is the node's name, or an address of this machine that DNS gives for it, before the route's", async () => {
  machine({ ...twoNetworks, dns: ['127.0.1.1', '198.51.100.1', '10.0.0.5'] });
  expect(await defaultNodeIp({ nodeName: '10.9.9.9' })).toBe('10.9.9.9');
  expect(await defaultNodeIp({ nodeName: 'node-1' })).toBe('10.0.0.5');
  vi.mocked(lookup).mockRejectedValue(new Error('ENOTFOUND'));
  expect(await defaultNodeIp({ nodeName: 'node-1' })).toBe('203.0.113.5');
});

it('stays while the machine has it', async () => {
  const options = { nodeName: 'node-1', rootDir: tempFolder() };
  machine({ ...twoNetworks, dns: ['10.0.0.5'] });
  await noteNodeIp(options.rootDir, await defaultNodeIp(options));
  machine(twoNetworks);
  expect(await defaultNodeIp(options)).toBe('10.0.0.5');
  machine({ ...twoNetworks, private: ['10.0.0.6'], dns: ['10.0.0.6'] });
  expect(await defaultNodeIp(options)).toBe('10.0.0.6');
});

it('stays the one that release 0.1 registered', async () => {
  const options = { nodeName: 'node-1', rootDir: tempFolder() };
  put(join(options.rootDir, 'podwright/checkpoints/a.json'));
  machine({ ...twoNetworks, dns: ['10.0.0.5'] });
  expect(await defaultNodeIp(options)).toBe('203.0.113.5');
});

it('falls back on any address and then the loopback, whatever the tables hold', async () => {
  const property = fc.asyncProperty(fc.record({ v4: fc.string(), v6: fc.string() }), async (routes) => {
    machine({ ...routes, eth0: ['10.0.0.2'] });
    expect(await defaultNodeIp()).toBe('10.0.0.2');
    machine(routes);
    expect(await defaultNodeIp()).toBe('127.0.0.1');
  });
  await fc.assert(property, { seed: 1 });
});
