import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { container, pod, sidecar } from '@podwright/testing';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { read, startSetup, tempFolder } from '../setup.test-kit';
import { hostsOf } from './hosts-file';
import { parseResolvConf } from './resolv-conf';

function fileWith(text) {
  const path = join(tempFolder(), 'file');
  writeFileSync(path, text);
  return path;
}

it('has the ports, namespaces, sysctls and log folder', async () => {
  const proxy = sidecar('proxy', {
    ports: [{ containerPort: 80, hostPort: 8080 }],
    startupProbe: { grpc: { port: 50051 } },
  });
  const app = container('app', {
    ports: [{ name: 'http', containerPort: 3000 }],
    readinessProbe: { httpGet: { port: 'http' } },
    livenessProbe: { tcpSocket: { port: 9, host: '192.0.2.9' } },
    lifecycle: { preStop: { httpGet: { port: 3001 } }, postStart: { httpGet: { port: 3000 } } },
  });
  const securityContext = { sysctls: [{ name: 'net/ipv4/tcp_syncookies', value: '1' }] };
  const web = pod(
    { initContainers: [proxy], containers: [app], shareProcessNamespace: true, securityContext },
    { uid: 'u1' },
  );
  expect(await startSetup({ podLogsDirectory: '/logs' }).setup.sandboxConfig(web, 2)).toMatchObject({
    attempt: 2,
    hostPorts: [{ containerPort: 80, hostPort: 8080, protocol: 'TCP' }],
    probePorts: [50051, 3000, 3001],
    namespaces: { network: 'pod', ipc: 'pod', pid: 'pod' },
    sysctls: { 'net.ipv4.tcp_syncookies': '1' },
    logDirectory: '/logs/default_web_u1',
  });
});

it.each([
  [{}, 'web'],
  [{ hostname: `${'a'.repeat(62)}-b` }, 'a'.repeat(62)],
  [{ hostname: 'h', subdomain: 's' }, 'h'],
  [{ hostname: 'h', subdomain: 's', setHostnameAsFQDN: true }, 'h.s.default.svc.cluster.local'],
  [{ hostname: 'h', hostnameOverride: 'a.example' }, 'a.example'],
  [{ hostNetwork: true }, undefined],
])('names a pod with %j', async (spec, hostname) => {
  expect((await startSetup().setup.sandboxConfig(pod(spec), 0)).hostname).toBe(hostname);
});

it('refuses a qualified host name that the kernel would', async () => {
  const web = pod({ subdomain: 's'.repeat(40), setHostnameAsFQDN: true });
  await expect(startSetup().setup.sandboxConfig(web, 0)).rejects.toThrow(/^spec\.setHostnameAsFQDN: /);
});

describe('the hosts file', () => {
  const hostAliases = [{ ip: '127.0.0.9', hostnames: ['foo', 'bar'] }];
  const added = '\n# Entries added by HostAliases.\n127.0.0.9\tfoo\tbar\n';

  it("is the kubelet's, and follows the pod to a new address", async () => {
    const { mounted } = startSetup({ clusterDomain: 'example' });
    const web = pod({ subdomain: 's', hostAliases });
    await mounted(web, '/etc/hosts');
    expect(read(await mounted(web, '/etc/hosts', { podIps: ['10.0.0.8'] }))).toBe(
      '# Kubernetes-managed hosts file.\n127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n' +
        'fe00::0\tip6-localnet\nfe00::0\tip6-mcastprefix\nfe00::1\tip6-allnodes\nfe00::2\tip6-allrouters\n' +
        `10.0.0.8\tweb.s.default.svc.example\tweb\n${added}`,
    );
  });

  it("begins as the node's on the host's network", async () => {
    const { mounted } = startSetup({ hostsFile: fileWith('192.0.2.1 node\n') });
    const text = read(await mounted(pod({ hostNetwork: true, hostAliases }), '/etc/hosts'));
    expect(text).toBe(`# Kubernetes-managed hosts file (host network).\n192.0.2.1 node\n${added}`);
  });

  it('gains exactly one line from any alias that it accepts', async () => {
    const text = fc.string({ unit: fc.constantFrom('a', '.', '\n', '\r', ' ', '#', '\0'), maxLength: 3 });
    const check = async (name) => {
      const hosts = await hostsOf(pod({ hostAliases: [{ ip: '::9', hostnames: [name] }] }), [], {}).catch(
        (error) => error.code,
      );
      expect(hosts).toMatch(/^invalid-manifest$|HostAliases\.\n::9\t[a.]+\n$/);
    };
    await fc.assert(fc.asyncProperty(text, check), { seed: 1 });
  });
});

describe('DNS', () => {
  const ofNode = { servers: ['192.0.2.53'], searches: ['corp'], options: ['timeout:1'] };
  const ofCluster = {
    servers: ['10.96.0.10'],
    searches: ['default.svc.c.l', 'svc.c.l', 'c.l', 'corp'],
    options: ['ndots:5'],
  };
  async function dnsOf(spec, options = {}) {
    const resolvConf = fileWith(
      '# note\nsearch old\nsearch corp. .\r\nnameserver 192.0.2.53 ; ours\noptions timeout:1',
    );
    const { setup, events } = startSetup({ resolvConf, clusterDomain: 'c.l', ...options });
    const { dns } = await setup.sandboxConfig(pod(spec), 0);
    return [dns, ...events.map(({ reason }) => reason)];
  }

  it.each([
    [{}, {}, [ofCluster]],
    [{ hostNetwork: true }, {}, [ofNode]],
    [{ hostNetwork: true, dnsPolicy: 'ClusterFirstWithHostNet' }, {}, [ofCluster]],
    [{ dnsPolicy: 'Default' }, {}, [ofNode]],
    [{}, { clusterDns: [] }, [ofNode, 'MissingClusterDNS']],
    [{ dnsPolicy: 'Default' }, { resolvConf: '' }, [{ servers: ['127.0.0.1'], searches: ['.'], options: [] }]],
    [{ dnsPolicy: 'None', dnsConfig: { nameservers: ['::1'] } }, {}, [{ servers: ['::1'], searches: [], options: [] }]],
  ])('of a pod with %j on a node with %j', async (spec, options, expected) => {
    expect(await dnsOf(spec, options)).toEqual(expected);
  });

  it('merges dnsConfig, within the limits', async () => {
    const nameservers = ['10.96.0.10', '::2', '::3', '::4'];
    const searches = Array.from({ length: 40 }, (_, index) => `s${index}`);
    const options = [{ name: 'ndots', value: '2' }, { name: 'edns0' }];
    expect(await dnsOf({ dnsConfig: { nameservers, searches, options } })).toEqual([
      {
        servers: nameservers.slice(0, 3),
        searches: [...ofCluster.searches, ...searches.slice(0, 28)],
        options: ['ndots:2', 'edns0'],
      },
      'DNSConfigForming',
      'DNSConfigForming',
    ]);
  });

  it.each([
    { options: [{ name: 'ndots', value: '1\nnameserver 192.0.2.66' }] },
    { searches: ['a\nnameserver 192.0.2.66'] },
    { nameservers: ['::1\n'] },
  ])('lets %j add no line', async (dnsConfig) => {
    await expect(dnsOf({ dnsConfig })).rejects.toThrow(/^spec\.dnsConfig\.\w+: .* must be one word/);
  });

  it('reads single words from any resolver file', () => {
    const text = fc.string({
      unit: fc.constantFrom('nameserver', 'search', 'options', ' ', '\t', '\n', '\r', '#', '.', 'a'),
      maxLength: 40,
    });
    const onlyWords = (file) =>
      Object.values(parseResolvConf(file))
        .flat()
        .every((value) => /^[^\s#]+$/.test(value));
    fc.assert(fc.property(text, onlyWords), { seed: 1, numRuns: 500 });
  });
});
