import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { readManifests } from './read-manifests';
import { faults, podYaml, read } from './read.test-kit';

const template = (spec = {}) => ({
  metadata: { labels: { app: 'web' } },
  spec: { containers: [{ name: 'app', image: 'app:1' }], ...spec },
});
const object = (apiVersion: string, kind: string, fields: object, name = 'web') => ({
  apiVersion,
  kind,
  metadata: { name },
  ...fields,
});
const app = (kind: string, spec = {}) =>
  object('apps/v1', kind, { spec: { selector: { matchLabels: { app: 'web' } }, template: template(), ...spec } });
const JOB = { template: template({ restartPolicy: 'Never' }) };
const job = (spec = {}) => object('batch/v1', 'Job', { spec: { ...JOB, ...spec } });
const cronJob = (schedule: string) => object('batch/v1', 'CronJob', { spec: { schedule, jobTemplate: { spec: JOB } } });
const list = (...items: object[]) => ({ apiVersion: 'v1', kind: 'List', items });

describe('inputs', () => {
  function folder(files: Record<string, string>) {
    const path = mkdtempSync(join(tmpdir(), 'manifests-'));
    onTestFinished(() => rmSync(path, { recursive: true }));
    for (const [name, content] of Object.entries(files)) writeFileSync(join(path, name), content);
    return path;
  }

  it("reads a folder's manifests in order, whatever the case of their extension, and each file once", async () => {
    const path = folder({
      'b.YML': podYaml('', '', 'b'),
      'a.yaml': podYaml('', '', 'a'),
      '.c.yaml': '[',
      'notes.md': '[',
    });
    mkdirSync(join(path, 'inner.yaml'));
    const { pods, diagnostics } = await readManifests([path, join(path, 'a.yaml')]);
    expect([pods.map(({ pod }) => pod.metadata.name), diagnostics]).toEqual([['a', 'b'], []]);
  });

  it('reports every fault of every input at once', async () => {
    const path = folder({
      'a.yaml': `a: [\n---\n${podYaml('tty: 1\nstdin: 1')}---\n${podYaml()}`,
      'b.yaml': podYaml(),
    });
    const { diagnostics } = await readManifests([path, join(path, 'gone.yaml'), folder({})]);
    expect(diagnostics.map(({ code, line }) => [code, line])).toEqual([
      ['syntax', 1],
      ['wrong-type', 10],
      ['wrong-type', 11],
      ['duplicate', 3],
      ['unreadable', undefined],
      ['no-objects', undefined],
    ]);
  });
});

describe('kinds', () => {
  it.each([
    [app('Deployment', { replicas: 3 }), 'web'],
    [app('ReplicaSet'), 'web'],
    [app('DaemonSet'), 'web'],
    [app('StatefulSet'), 'web-0'],
    [job(), 'web'],
    [cronJob('*/5 1-3 * jan mon'), 'web'],
  ])('gives one pod, with its defaults, for a $kind', async (workload, name) => {
    const { pods } = await read(workload);
    const pod = {
      kind: 'Pod',
      metadata: { name, namespace: 'default', labels: { app: 'web' } },
      spec: { dnsPolicy: 'ClusterFirst' },
    };
    expect(pods).toMatchObject([{ kind: workload.kind, pod }]);
  });

  it("gives a pod its StatefulSet's claims and its Job's deadline", async () => {
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const containers = [{ name: 'app', image: 'a', volumeMounts: [{ name: 'data', mountPath: '/a' }] }];
    const set = app('StatefulSet', {
      template: template({ containers }),
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec }],
    });
    const { pods } = await read(list(set, job({ activeDeadlineSeconds: 9 })));
    expect(pods.map(({ pod }) => pod.spec)).toMatchObject([
      { hostname: 'web-0', volumes: [{ name: 'data', persistentVolumeClaim: {} }] },
      { activeDeadlineSeconds: 9 },
    ]);
  });

  it('keeps apart the pods of two kinds that share a name', async () => {
    const { pods } = await read(list(app('Deployment'), job()));
    expect(pods.map(({ pod }) => pod.metadata.name)).toEqual(['web', 'web-job']);
    expect(pods[0]!.pod.metadata.uid).not.toBe(pods[1]!.pod.metadata.uid);
  });

  it.each([
    [app('Deployment', { selector: null }), 'required spec.selector'],
    [app('Deployment', { selector: { matchLabels: { app: 'db' } } }), 'invalid-value spec.template.metadata.labels'],
    [
      app('Deployment', { template: template({ restartPolicy: 'Never' }) }),
      'invalid-value spec.template.spec.restartPolicy',
    ],
    [app('Deployment', { strategy: { type: 'Recreate', rollingUpdate: {} } }), 'forbidden spec.strategy.rollingUpdate'],
    [app('DaemonSet', { replicas: 1 }), 'unknown-field spec.replicas'],
    [job({ template: template() }), 'invalid-value spec.template.spec.restartPolicy'],
    [cronJob(''), 'required spec.schedule'],
    [{ ...app('DaemonSet'), apiVersion: 'extensions/v1beta1' }, 'unknown-kind apiVersion'],
    [app('deployment'), 'unknown-kind kind'],
    [{ ...job(), apiVersion: undefined }, 'required apiVersion'],
    [object('v1', 'ConfigMap', {}, 'Web'), 'invalid-value metadata.name'],
    [object('v1', 'ConfigMap', { data: { '../a': 'b' } }), 'invalid-value data["../a"]'],
    [object('v1', 'Secret', { type: 'kubernetes.io/ssh-auth' }), 'required data.ssh-privatekey'],
  ])('refuses as the API server does: %#', async (content, fault) => {
    expect(await faults(content)).toEqual([fault]);
  });

  it('skips other kinds, and a custom kind with a familiar name', async () => {
    const { skipped, ok } = await read(list(object('v1', 'Service', {}), object('batch.example.com/v1', 'Job', {})));
    expect([ok, skipped]).toMatchObject([true, [{ kind: 'Service', name: 'web', line: 5 }, { kind: 'Job' }]]);
  });
});

it('reads the output of kubectl get without what the cluster added', async () => {
  const [name, creationTimestamp] = ['kube-api-access-x7k2p', '2030-01-01T00:00:00Z'];
  const { pods, diagnostics } = await read({
    ...object('v1', 'Pod', { status: { phase: 'Succeeded' } }),
    metadata: { name: 'web', uid: 'u', resourceVersion: '7', creationTimestamp, deletionTimestamp: creationTimestamp },
    spec: {
      containers: [{ name: 'app', image: 'a', volumeMounts: [{ name, mountPath: '/a' }] }],
      volumes: [{ name, projected: { sources: [{ serviceAccountToken: { path: 'token' } }] } }],
    },
  });
  const { metadata, spec, status } = pods[0]!.pod;
  expect(metadata).toEqual({ name: 'web', namespace: 'default', uid: expect.stringMatching(/^\w{32}$/) });
  expect([status, spec.volumes, spec.containers[0]!.volumeMounts]).toEqual([undefined, [], []]);
  expect(diagnostics).toMatchObject([{ severity: 'warning', code: 'cluster-token' }]);
});

it("places a pod's field in the workload that it came from, or at the nearest field around it", async () => {
  const { locate } = (await read(list(app('Deployment')))).pods[0]!;
  const field = 'spec.template.spec.containers[0].image';
  expect(locate(['spec', 'containers', 0, 'image'])).toEqual({ file: '<stdin>', line: 27, column: 17, field });
  expect(locate(['spec', 'dnsPolicy']).line).toBe(23);
});

it("serves ConfigMaps and Secrets from the pod's own namespace", async () => {
  const secret = object('v1', 'Secret', { data: { a: 'b2xk', b: 'Yg==' }, stringData: { a: 'new' } });
  const elsewhere = { ...object('v1', 'ConfigMap', {}), metadata: { name: 'web', namespace: 'other' } };
  const { pods, objects } = await read(list(job(), secret, elsewhere));
  const get = (kind: 'Secret' | 'ConfigMap') => objects.get(kind, 'web', pods[0]!.pod, new AbortController().signal);
  expect((await get('Secret'))?.data).toEqual({ a: 'bmV3', b: 'Yg==' });
  expect(await get('ConfigMap')).toBeUndefined();
});

it.each(['data: {a: hunter2}', 'stringData: {a: 0x2}', 'stringData: {a: *hunter2}', 'stringData:\n  a: |hunter2\n'])(
  "never quotes a Secret's value: %j",
  async (lines) => {
    const { ok, diagnostics } = await read(`apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n${lines}`);
    expect(ok).toBe(false);
    expect(JSON.stringify(diagnostics)).not.toMatch(/hunter2|0x2/);
  },
);
