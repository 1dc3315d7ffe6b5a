import { expect, it, vi } from 'vitest';
import { clusterDnsFor, dnsConfigOf, formatResolvConf, mergeDns, usesClusterDns } from './dns';

const NONE = { servers: [], searches: [], options: [] };

it.each([
  [{}, true],
  [{ hostNetwork: true }, false],
  [{ hostNetwork: true, dnsPolicy: 'ClusterFirstWithHostNet' }, true],
  [{ dnsPolicy: 'Default' }, false],
])("says whether %j uses the cluster's DNS", (spec, uses) => expect(usesClusterDns({ spec })).toBe(uses));

it("lays a pod's dnsConfig over the cluster's DNS, without repeats", () => {
  const inherited = clusterDnsFor('shop', { servers: ['10.0.0.2'], domain: 'k.test', searches: ['corp.test'] });
  const options = [{ name: 'edns0' }, { name: 'ndots', value: '2' }];
  const dnsConfig = { nameservers: ['10.0.0.2', '192.0.2.53'], searches: ['corp.test', 'own.test'], options };
  expect(formatResolvConf(mergeDns(inherited, dnsConfigOf({ spec: { dnsConfig } }))).split('\n')).toEqual([
    'search shop.svc.k.test svc.k.test k.test corp.test own.test',
    'nameserver 10.0.0.2',
    'nameserver 192.0.2.53',
    'options ndots:2 edns0',
    '',
  ]);
});

it.each([
  ['servers', 1, 3],
  ['searches', 1, 32],
  ['searches', 250, 8],
])('cuts %s of %i characters to %i, and warns', (field, length, kept) => {
  const [words, warn] = [Array.from({ length: 40 }, (_, index) => String(index).padEnd(length, 'x')), vi.fn()];
  expect(mergeDns(NONE, { ...NONE, [field]: words }, warn)[field]).toEqual(words.slice(0, kept));
  expect(warn).toHaveBeenCalledOnce();
});

it('writes no line for an empty list', () => expect(formatResolvConf(NONE)).toBe(''));
