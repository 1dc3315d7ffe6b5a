import { CLUSTER_NODE } from '@podwright/contracts';
import { container, pod, sidecar, testHost } from '@podwright/testing';
import { describe, expect, it, vi } from 'vitest';
import { nodeAdmission } from './node-admission';
import { osAdmission } from './os-admission';

const host = testHost();
const ask = (plugin, candidate, admitted = [], soFar = undefined) =>
  plugin.admit(soFar, { pod: candidate, admitted, host });
const asking = (requests, name = 'app') => container(name, { resources: { requests } });

describe('OS admission', () => {
  it('rejects by the field and by the label, as the kubelet does', () => {
    expect(ask(osAdmission(), pod({ os: { name: 'windows' } }))).toEqual({
      reason: 'PodOSNotSupported',
      message: "Failed to admit pod as the OS field doesn't match node OS",
    });
    const labelled = pod({ os: { name: 'windows' } }, { labels: { 'kubernetes.io/os': 'windows' } });
    expect(ask(osAdmission(), labelled).reason).toBe('PodOSSelectorNodeLabelDoesNotMatch');
    expect(ask(osAdmission({ os: 'windows' }), labelled)).toBeUndefined();
    expect(ask(osAdmission(), pod())).toBeUndefined();
  });
});

it('keeps an earlier rejection', async () => {
  const earlier = { reason: 'No', message: 'no' };
  for (const plugin of [osAdmission(), nodeAdmission()]) expect(await ask(plugin, pod(), [], earlier)).toBe(earlier);
});

describe('admission by resources', () => {
  const plugin = nodeAdmission({ allocatable: { memory: '1Gi', cpu: 2, pods: 2 } });
  const wanting = (requests) => pod({ containers: [asking(requests)] });

  it('admits to the last millicore, and then says what is short', async () => {
    expect(await ask(plugin, wanting({ cpu: '500m' }), [wanting({ cpu: 1.5 })])).toBeUndefined();
    expect(await ask(plugin, wanting({ cpu: '501m', memory: '2Gi' }), [wanting({ cpu: 1.5 })])).toEqual({
      reason: 'OutOfcpu',
      message: "Node didn't have enough resource: cpu, requested: 501, used: 1500, capacity: 2000",
      shortfall: { cpu: 1, memory: 2 ** 30 },
    });
  });

  it('gives no shortfall for a pod that room would not let in', async () => {
    const bound = container('app', { ...asking({ cpu: 2 }), ports: [{ containerPort: 80, hostPort: 80 }] });
    const rejection = await ask(plugin, pod({ containers: [bound] }), [pod({ containers: [bound] })]);
    expect([rejection.reason, rejection.shortfall]).toEqual(['OutOfcpu', undefined]);
  });

  it('counts what plugins report at that moment, and extended resources on the Node', async () => {
    const host = testHost();
    const node = { metadata: {}, status: { allocatable: { cpu: '0', 'example.com/dongle': '1' } } };
    host.provide(CLUSTER_NODE, { read: async () => node });
    const second = async (name) =>
      (await plugin.admit(undefined, { pod: wanting({ [name]: 1, cpu: 1 }), admitted: [wanting({ [name]: 1 })], host }))
        ?.reason;
    const capacity = { 'example.com/widget': 2 };
    host.reportAs('widgets', { capacity });
    expect(await second('example.com/widget')).toBeUndefined();
    host.reportAs('widgets', { capacity, allocatable: { 'example.com/widget': 1 } });
    expect(await second('example.com/widget')).toBe('OutOfexample.com/widget');
    expect(await second('example.com/dongle')).toBe('OutOfexample.com/dongle');
  });

  it('counts pods', async () => {
    expect((await ask(plugin, pod(), new Set([pod(), pod()]).values())).message).toMatch(/pods, requested: 1, used: 2/);
  });

  it('adds sidecars to the app, but not init containers', async () => {
    const big = asking({ memory: '600Mi' }, 'first');
    const containers = [asking({ memory: '600Mi' })];
    expect(await ask(plugin, pod({ initContainers: [big], containers }))).toBeUndefined();
    expect((await ask(plugin, pod({ initContainers: [sidecar('s', big)], containers }))).reason).toBe('OutOfmemory');
  });

  it('admits a pod that asks for nothing on a full node, and leaves a device to be refused by name later', async () => {
    expect(await ask(plugin, wanting({ 'example.com/gpu': 1 }), [wanting({ cpu: 9 })])).toBeUndefined();
  });

  it('reads the quantities of each of 110 pods once', async () => {
    const roomy = nodeAdmission({ allocatable: { cpu: 1000 } });
    const read = vi.fn(() => '1');
    const admitted = [];
    for (let count = 0; count < 110; count++) {
      const next = wanting({});
      Object.defineProperty(next.spec.containers[0].resources.requests, 'cpu', { get: read });
      expect(await ask(roomy, next, admitted)).toBeUndefined();
      admitted.push(next);
    }
    expect(read).toHaveBeenCalledTimes(110);
  });
});

describe('admission by host ports', () => {
  const ports = (fields) => ({ ports: [{ containerPort: 80, hostPort: 8080, ...fields }] });
  const binding = (fields) => pod({ containers: [container('app', ports(fields))] });
  it.each([
    ['the same port', binding(), binding(), 'NodePorts'],
    ['one address and all', binding({ hostIP: '10.0.0.1' }), binding(), 'NodePorts'],
    ["a sidecar's", pod({ initContainers: [sidecar('s', ports())] }), binding(), 'NodePorts'],
    [
      "the host's network",
      pod({ hostNetwork: true, containers: [container('a', { ports: [{ containerPort: 8080 }] })] }),
      binding(),
      'NodePorts',
    ],
    ['two addresses', binding({ hostIP: '10.0.0.1' }), binding({ hostIP: '10.0.0.2' }), undefined],
    ['two protocols', binding({ protocol: 'UDP' }), binding(), undefined],
    ['no host port', binding({ hostPort: 0 }), binding({ hostPort: 0 }), undefined],
  ])('%s', async (_, candidate, other, reason) => {
    expect((await ask(nodeAdmission(), candidate, [other]))?.reason).toBe(reason);
  });
});

describe('admission by placement', () => {
  const labels = { zone: 'a', cores: '8' };
  const on = (taints = []) => nodeAdmission({ nodeTraits: () => ({ labels, taints }) });
  const terms = (...nodeSelectorTerms) => ({
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
  });
  const term = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });

  it.each([
    [{ nodeSelector: { zone: 'a' } }, true],
    [{ nodeSelector: { zone: 'b' }, ...terms(term('zone', 'Exists')) }, false],
    [terms(term('zone', 'In', 'b'), term('zone', 'In', 'a')), true],
    [terms(term('zone', 'NotIn', 'a')), false],
    [terms(term('rack', 'NotIn', 'a')), true],
    [terms(term('constructor', 'Exists')), false],
    [terms(term('zone', 'DoesNotExist')), false],
    [terms(term('cores', 'Gt', '7')), true],
    [terms(term('cores', 'Lt', '10')), true],
    [terms(term('zone', 'Lt', '10')), false],
    [terms({ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['node-1'] }] }), true],
    [terms({ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['node-2'] }] }), false],
    [terms({}), false],
  ])('%j fits: %s', async (spec, fits) => {
    const message = "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector";
    expect(await ask(on(), pod(spec))).toEqual(fits ? undefined : { reason: 'NodeAffinity', message });
  });

  it.each([
    [[], 'TaintToleration'],
    [[{ key: 'k', value: 'other' }], 'TaintToleration'],
    [[{ key: 'k', value: 'v', effect: 'NoSchedule' }], 'TaintToleration'],
    [[{ key: 'k', value: 'v' }], undefined],
    [[{ operator: 'Exists', effect: 'NoExecute' }], undefined],
  ])('tolerations %j give %s', async (tolerations, reason) => {
    const taints = [
      { key: 'k', value: 'v', effect: 'NoExecute' },
      { key: 'busy', effect: 'NoSchedule' },
    ];
    expect((await ask(on(taints), pod({ tolerations })))?.reason).toBe(reason);
  });

  it.each([
    ['file', undefined],
    ['api', 'TaintToleration'],
    [undefined, undefined],
  ])("lets a pod past the Node's taints by its source, which outranks its annotation: %s", async (source, reason) => {
    const host = testHost();
    host.provide(CLUSTER_NODE, {
      read: async () => ({ metadata: {}, spec: { taints: [{ key: 'k', effect: 'NoExecute' }] } }),
    });
    const annotated = pod({}, { annotations: { 'kubernetes.io/config.source': 'file' } });
    expect((await nodeAdmission().admit(undefined, { pod: annotated, admitted: [], host, source }))?.reason).toBe(
      reason,
    );
  });

  it('reads the Node afresh before it rejects, and only then', async () => {
    const nodeTraits = vi.fn(({ fresh }) => ({ labels: fresh ? labels : {}, taints: [] }));
    expect(await ask(nodeAdmission({ nodeTraits }), pod())).toBeUndefined();
    expect(await ask(nodeAdmission({ nodeTraits }), pod({ nodeSelector: labels }))).toBeUndefined();
    expect(nodeTraits.mock.calls.map(([{ fresh }]) => fresh)).toEqual([false, false, true]);
  });
});
