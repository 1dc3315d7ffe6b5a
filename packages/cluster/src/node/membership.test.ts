import { expect, it } from 'vitest';
import { startCluster, until } from '../cluster.test-kit';

const TAINT = { key: 'edge', effect: 'NoSchedule' };
const condition = (server, type = 'Ready') =>
  server.get('nodes', 'edge').status.conditions.find((c) => c.type === type);
const lease = (server) => server.get('leases', 'edge');

async function joined(options?, arrange?) {
  const node = await startCluster(options, arrange);
  await node.watching();
  await until(() => expect(lease(node.server) && condition(node.server)).toBeDefined());
  await node.settle();
  return node;
}

it('registers a Node that is Ready from its first version', async () => {
  const options = { labels: { zone: 'a' }, taints: [TAINT], providerId: 'box://1', port: 9, capacity: { cpu: '2' } };
  const { server } = await joined(options);
  expect(server.requests(/^(POST|PATCH).*nodes/).map(({ method }) => method)).toEqual(['POST']);
  expect(server.get('nodes', 'edge')).toMatchObject({
    metadata: { labels: { zone: 'a', 'kubernetes.io/hostname': 'edge' } },
    spec: { taints: [TAINT], providerID: 'box://1' },
    status: {
      addresses: [
        { type: 'InternalIP', address: '192.0.2.1' },
        { type: 'Hostname', address: 'edge' },
      ],
      allocatable: { cpu: '2' },
      daemonEndpoints: { kubeletEndpoint: { Port: 9 } },
      nodeInfo: { containerRuntimeVersion: 'memory://1' },
    },
  });
  expect(condition(server)).toMatchObject({ status: 'True', reason: 'KubeletReady' });
});

it('takes over a Node: its taints, transition times and others’ conditions stay, and its devices go', async () => {
  const conditions = [
    { type: 'Ready', status: 'True', lastTransitionTime: 'long ago' },
    { type: 'NetworkUnavailable', status: 'False' },
  ];
  const status = {
    conditions,
    addresses: [{ type: 'ExternalIP', address: 'old' }],
    allocatable: { 'example.com/gpu': '1' },
  };
  const { server } = await joined({ labels: { role: '' }, taints: [TAINT] }, ({ server }) =>
    server.add('nodes', { metadata: { name: 'edge', labels: { theirs: 'x' } }, spec: {}, status }),
  );
  const node = server.get('nodes', 'edge');
  expect(node.metadata.labels).toMatchObject({ theirs: 'x', role: '' });
  expect(node.spec).toEqual({});
  expect(node.status.addresses.map(({ type }) => type)).toEqual(['InternalIP', 'Hostname']);
  expect(node.status.allocatable['example.com/gpu']).toBe('0');
  expect(condition(server)).toMatchObject({ reason: 'KubeletReady', lastTransitionTime: 'long ago' });
  expect(condition(server, 'NetworkUnavailable')).toEqual(conditions[1]);
});

it('waits for someone else’s Node when told to', async () => {
  const { server, watching, settle } = await startCluster({ registerNode: false });
  await watching();
  await settle();
  expect(server.requests(/POST/)).toEqual([]);
  server.add('nodes', { metadata: { name: 'edge' }, spec: {}, status: {} });
  await until(() => expect(condition(server).status).toBe('True'));
});

it('renews the Lease, and sends an unchanged status only once a report period', async () => {
  const { server, clock, settle } = await joined({ reportPeriodMs: 20_000, capacity: { memory: '1024Mi' } });
  server.patch('nodes', 'edge', { status: { capacity: { memory: '1Gi' } } });
  await clock.advance(10_000);
  await settle();
  expect(lease(server)).toMatchObject({
    metadata: { ownerReferences: [{ uid: server.get('nodes', 'edge').metadata.uid }] },
    spec: { holderIdentity: 'edge', leaseDurationSeconds: 40, renewTime: '2030-01-01T00:00:10.000000Z' },
  });
  expect(server.requests(/edge\/status/)).toEqual([]);
  await clock.advance(10_000);
  await until(() => expect(condition(server).lastHeartbeatTime).toBe('2030-01-01T00:00:20Z'));
});

it('rides out a runtime’s restart, turns NotReady if it stays away, and is back within a second', async () => {
  const { server, runtime, clock, settle } = await joined({ leaseSeconds: 4000 });
  const answer = runtime.info.getMockImplementation();
  runtime.info.mockRejectedValue(new Error('no socket'));
  await clock.advance(19_000);
  await settle();
  expect(condition(server).status).toBe('True');
  await clock.advance(2000);
  await settle();
  expect(condition(server)).toMatchObject({ status: 'False', message: 'container runtime is down: no socket' });
  runtime.info.mockImplementation(answer);
  await clock.advance(500);
  await until(() => expect(condition(server).status).toBe('True'));
});

it('turns NotReady when the runtime hangs', async () => {
  const { server, runtime, clock } = await joined({ leaseSeconds: 4000 });
  runtime.info.mockReturnValue(new Promise(() => {}));
  await clock.advance(21_000);
  await until(() => expect(condition(server)).toMatchObject({ status: 'False', reason: 'KubeletNotReady' }));
});

it('hands the runtime its pod CIDR, which its network may be waiting for, and again after an outage', async () => {
  const { server, runtime, clock } = await joined({ leaseSeconds: 4000 }, ({ runtime }) =>
    runtime.info.mockImplementation(async () => ({
      networkProblem: runtime.setPodCidr.mock.calls.length > 0 ? undefined : 'no CNI',
    })),
  );
  expect(condition(server).message).toBe('container runtime network not ready: no CNI');
  server.patch('nodes', 'edge', { spec: { podCIDRs: ['10.1.0.0/24', 'fd00::/64'] } });
  await until(() => expect(condition(server).status).toBe('True'));
  runtime.info.mockRejectedValueOnce(new Error('restarting'));
  await clock.advance(11_000);
  expect(runtime.setPodCidr.mock.calls.map((call) => call.at(0))).toEqual(Array(2).fill('10.1.0.0/24,fd00::/64'));
});

it('reports pressure, and answers a controller that has given it up', async () => {
  const { server, clock } = await joined({ pressure: () => ({ disk: true }) });
  expect(condition(server, 'DiskPressure')).toMatchObject({ status: 'True', reason: 'KubeletHasDiskPressure' });
  await clock.advance(1000);
  server.patch('nodes', 'edge', { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } });
  await until(() => expect(condition(server).status).toBe('True'));
});

it('leaves a deleted Node deleted', async () => {
  const { server, clock, settle, warnings } = await joined();
  server.remove('nodes', 'edge');
  await until(() => expect(warnings).toEqual([expect.stringContaining('The Node was deleted')]));
  await clock.advance(10_000);
  await settle();
  expect(server.get('nodes', 'edge')).toBeUndefined();
});

it('gives the Node’s traits from memory, or fresh ones', async () => {
  const { server, cluster } = await joined();
  server.muted = true;
  server.patch('nodes', 'edge', { spec: { taints: [TAINT] } });
  expect((await cluster.nodeTraits()).taints).toEqual([]);
  expect((await cluster.nodeTraits({ fresh: true })).taints).toEqual([TAINT]);
});

it('gives the configured traits while the API server hangs', async () => {
  const { cluster, clock } = await startCluster({ taints: [TAINT] }, ({ server }) => server.intercept(/./, () => []));
  const traits = cluster.nodeTraits();
  await clock.advance(2000);
  expect(await traits).toMatchObject({ labels: { 'kubernetes.io/hostname': 'edge' }, taints: [TAINT] });
});
