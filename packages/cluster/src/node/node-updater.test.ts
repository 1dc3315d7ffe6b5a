import { CLUSTER_NODE } from '@podwright/contracts';
import { describe, expect, it } from 'vitest';
import { startCluster, until } from '../cluster.test-kit';

const TAINT = { key: 'edge', effect: 'NoSchedule' };
const condition = (server, type = 'Ready') =>
  server.get('nodes', 'edge').status.conditions.find((c) => c.type === type);
const lease = (server) => server.get('leases', 'edge');

async function joined(options?, arrange?, previous?) {
  const node = await startCluster(options, arrange, previous);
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
  await until(() => expect(warnings()).toEqual([expect.stringContaining('The Node was deleted')]));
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

const WIDGET = 'example.com/widget';
const BROKEN = { type: 'WidgetFailure', status: 'True', reason: 'Broken' };
const statusOf = (server) => server.get('nodes', 'edge').status;
const existing =
  (status, metadata = {}) =>
  ({ server }) =>
    void server.add('nodes', { metadata: { name: 'edge', ...metadata }, spec: {}, status });

describe("the node's report", () => {
  const share = {
    capacity: { [WIDGET]: '2', cpu: '8' },
    allocatable: { [WIDGET]: '1' },
    conditions: [BROKEN, { type: 'DiskPressure', status: 'True', reason: 'Full' }],
    notReady: ['shutting down'],
    addresses: [{ type: 'InternalDNS', address: 'edge.example' }],
    labels: { 'example.com/zone': 'a' },
    annotations: { 'example.com/id': '7' },
    images: [{ names: ['pause'], sizeBytes: 5 }],
    volumesInUse: ['kubernetes.io/csi/disks^1'],
  } as never;

  it('is published with no wait, and taken back in the same way', async () => {
    const { server, host } = await joined({ capacity: { cpu: '2', pods: '5' } });
    const before = structuredClone(server.get('nodes', 'edge'));
    host.reportAs('widgets', share);
    const { addresses, images, volumesInUse, labels, annotations } = share;
    await until(() =>
      expect(server.get('nodes', 'edge')).toMatchObject({
        metadata: { labels, annotations },
        status: {
          capacity: { [WIDGET]: '2', cpu: '8', pods: '5' },
          allocatable: { [WIDGET]: '1', cpu: '8', pods: '5' },
          ...{ addresses, images, volumesInUse },
        },
      }),
    );
    expect(condition(server, 'WidgetFailure')).toMatchObject(BROKEN);
    expect(condition(server, 'DiskPressure')).toMatchObject({ status: 'True', reason: 'Full' });
    expect(condition(server)).toMatchObject({ status: 'False', message: 'shutting down' });

    host.reportAs('widgets', {});
    const resources = { cpu: '2', pods: '5', [WIDGET]: '0' };
    await until(() => {
      const { metadata, status } = server.get('nodes', 'edge');
      expect(metadata).toEqual({ ...before.metadata, resourceVersion: metadata.resourceVersion });
      const conditions = expect.arrayContaining(before.status.conditions);
      expect(status).toEqual({
        ...before.status,
        images: undefined,
        volumesInUse: undefined,
        conditions,
        capacity: resources,
        allocatable: resources,
      });
    });
    expect(condition(server, 'WidgetFailure')).toBeUndefined();
  });

  it('is whole in the first status, even from a plugin that starts later', async () => {
    const first = await joined({}, ({ host }) => host.reportAs('widgets', share));
    const writes = first.server.requests(/edge\/status/).length;
    const reportAfterStart = ({ cluster, host }) => {
      const { start } = cluster;
      cluster.start = async () => {
        await start(host);
        await cluster.nodeTraits({ fresh: true });
        host.reportAs('widgets', share);
      };
    };
    const { server } = await joined({}, reportAfterStart, first);
    await until(() => expect(server.requests(/edge\/status/).length).toBeGreaterThan(writes));
    expect(
      server
        .requests(/edge\/status/)
        .slice(writes)
        .map(({ body }) => body),
    ).toEqual([{ status: {} }]);
  });

  it('is taken back by the next agent, if that one lacks the plugin', async () => {
    const first = await joined({}, ({ host }) => host.reportAs('widgets', share));
    const { server } = await joined({}, undefined, first);
    await until(() => expect(statusOf(server).capacity[WIDGET]).toBe('0'));
    expect(statusOf(server).allocatable[WIDGET]).toBe('0');
    expect(condition(server, 'WidgetFailure')).toBeUndefined();
  });

  it('has a label that is refused hold up nothing else', async () => {
    const { server, host } = await joined();
    server.intercept(/PATCH.*edge$/, ({ body }) => body.metadata.labels && [403]);
    host.reportAs('widgets', share);
    await until(() => expect(server.get('nodes', 'edge').metadata.annotations['example.com/id']).toBe('7'));
    await until(() => expect(statusOf(server).capacity[WIDGET]).toBe('2'));
  });
});

it('makes an extended resource that an operator patches on allocatable', async () => {
  const { server, host, advanceUntil } = await joined();
  let changes = 0;
  host.use(CLUSTER_NODE).follow(() => changes++);
  server.patch('nodes', 'edge', { status: { capacity: { 'example.com/dongle': '4' } } });
  await advanceUntil(() => expect(host.use(CLUSTER_NODE).get().status.allocatable['example.com/dongle']).toBe('4'));
  expect([statusOf(server).capacity['example.com/dongle'], changes]).toEqual(['4', 2]);
});

it("withdraws a kubelet's devices, huge pages and declared features", async () => {
  const capacity = { 'example.com/gpu': '1', 'example.com/dongle': '4', 'hugepages-2Mi': '1Gi' };
  const wrote = (manager, name) => ({ manager, fieldsV1: { 'f:status': { 'f:capacity': { [`f:${name}`]: {} } } } });
  const managedFields = [wrote('kubelet', 'example.com/gpu'), wrote('kubectl-patch', 'example.com/dongle')];
  const { server } = await joined(
    { capacity: { cpu: '2' } },
    existing({ capacity, allocatable: capacity, declaredFeatures: ['ExtendWebSocketsToKubelet'] }, { managedFields }),
  );
  const left = { cpu: '2', 'example.com/gpu': '0', 'example.com/dongle': '4' };
  const { capacity: has, allocatable, declaredFeatures } = statusOf(server);
  expect([has, allocatable, declaredFeatures]).toEqual([left, left, undefined]);
});

it('tells what the runtime says of its handlers and features', async () => {
  const info = { handlers: [{ name: 'crun', userNamespaces: true }], features: { supplementalGroupsPolicy: true } };
  const { server } = await joined({}, ({ runtime }) => runtime.info.mockResolvedValue(info));
  expect(statusOf(server)).toMatchObject({
    runtimeHandlers: [{ name: 'crun', features: { userNamespaces: true, recursiveReadOnlyMounts: false } }],
    features: info.features,
  });
});

it('does not keep sending a field that the API server drops', async () => {
  const { server, clock, settle } = await joined({}, ({ server, runtime }) => {
    runtime.info.mockResolvedValue({ features: { supplementalGroupsPolicy: true } });
    server.intercept(/(POST|PATCH).*nodes/, ({ body }) => void delete body.status.features);
  });
  await clock.advance(5000);
  await settle();
  expect(server.requests(/edge\/status/)).toEqual([]);
});

describe('with an external cloud provider', () => {
  it('registers for the cloud to initialise', async () => {
    const { server } = await joined({ externalCloud: { nodeIps: ['192.0.2.1', 'fd00::1'] }, taints: [TAINT] });
    expect(server.get('nodes', 'edge')).toMatchObject({
      metadata: { annotations: { 'alpha.kubernetes.io/provided-node-ip': '192.0.2.1,fd00::1' } },
      spec: { taints: [TAINT, { key: 'node.cloudprovider.kubernetes.io/uninitialized', effect: 'NoSchedule' }] },
    });
  });

  it('leaves the addresses to the cloud', async () => {
    const addresses = [{ type: 'ExternalIP', address: '203.0.113.9' }];
    const { server } = await joined({ externalCloud: {} }, existing({ addresses }));
    expect([statusOf(server).addresses, server.get('nodes', 'edge').spec]).toEqual([addresses, {}]);
  });
});

it("raises the kubelet's Node events, each once", async () => {
  const conditions = ['MemoryPressure', 'DiskPressure', 'PIDPressure'].map((type) => ({ type, status: 'False' }));
  const { server, host, settle } = await joined(
    { nodeInfo: { bootID: 'new' } },
    existing({ nodeInfo: { bootID: 'old' }, conditions: [...conditions, { type: 'Ready', status: 'Unknown' }] }),
  );
  const reasons = () => host.nodeEvents.map(({ reason }) => reason);
  await until(() => expect(reasons()).toEqual(['Starting', 'Rebooted', 'NodeReady']));
  host.reportAs('eviction', { conditions: [{ type: 'DiskPressure', status: 'True' }], notReady: ['shutting down'] });
  await until(() => expect(reasons()).toHaveLength(5));
  for (const unschedulable of [true, null]) server.patch('nodes', 'edge', { spec: { unschedulable } });
  await until(() => expect(reasons()).toHaveLength(7));
  await settle();
  expect(reasons().slice(3)).toEqual(['NodeHasDiskPressure', 'NodeNotReady', 'NodeNotSchedulable', 'NodeSchedulable']);
  expect(host.nodeEvents[2]).toEqual({
    type: 'Normal',
    reason: 'NodeReady',
    message: 'Node edge status is now: NodeReady',
  });
});

it('gives up on a Lease after 10 s, and sends it anew', async () => {
  const { server, clock, advanceUntil } = await joined();
  const sent = server.requests(/leases/).length;
  server.intercept(/leases/, () => [], 1);
  await clock.advance(10_000);
  await until(() => expect(server.requests(/leases/)).toHaveLength(sent + 1));
  await clock.advance(10_000);
  await advanceUntil(() => expect(server.requests(/leases/)).toHaveLength(sent + 2), 1);
  expect(clock.monotonic()).toBeLessThan(60_000);
});
