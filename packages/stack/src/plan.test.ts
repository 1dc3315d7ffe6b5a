import { resolve } from 'node:path';
import { describe, expect, it } from 'vitest';
import { app, job, longRunning, planOf, service } from './stack.test-kit';
import { firstPodOf } from './workloads/pods';

const said = ({ findings }) => findings.map(({ severity, message }) => `${severity}: ${message}`);
const claimed = (claimName) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });

describe('planStack', () => {
  it('runs nothing that is suspended, has no replicas, or is a Helm test', async () => {
    const cron = { schedule: '* * * * *', suspend: true, jobTemplate: { spec: job('x').spec } };
    const plan = await planOf([
      longRunning('Deployment', 'idle', { replicas: 0 }),
      job('held', { suspend: true }),
      { apiVersion: 'batch/v1', kind: 'CronJob', metadata: { name: 'nightly' }, spec: cron },
      job('cleanup', {}, {}, { annotations: { 'helm.sh/hook': 'pre-delete, pre-upgrade' } }),
      service('probe', {}, { annotations: { 'helm.sh/hook': 'test' } }),
    ]);
    expect([plan.workloads, plan.services]).toEqual([[], []]);
    expect(said(plan)).toEqual(
      ['idle', 'held', 'nightly', 'cleanup', 'probe'].map((name) => expect.stringMatching(`^note: .*${name}`)),
    );
  });

  it.each([
    ['a host port', { containers: [app({ ports: [{ containerPort: 80, hostPort: 8080 }] })] }, true, 1],
    ["the host's network", { hostNetwork: true }, true, 1],
    ['host processes', {}, false, 1],
    ['more than a node admits', {}, true, 110],
  ])('runs fewer replicas, with a note, for %s', async (_, podSpec, podNetwork, replicas) => {
    const plan = await planOf([longRunning('Deployment', 'web', { replicas: 1e9 }, podSpec)], { podNetwork });
    expect([plan.workloads[0].replicas, said(plan)]).toEqual([
      replicas,
      [expect.stringMatching(`^note: .* runs ${replicas} of`)],
    ]);
  });

  it('gives host processes no host names, and lets a Job without ports run in parallel', async () => {
    const indexed = job('shards', { completions: 3, parallelism: 3, completionMode: 'Indexed' });
    const { workloads } = await planOf([longRunning('StatefulSet', 'db', { serviceName: 'db' }), indexed], {
      podNetwork: false,
    });
    expect(workloads.map(firstPodOf).map(({ spec }) => spec.hostname ?? spec.subdomain)).toEqual([
      undefined,
      undefined,
    ]);
    expect(workloads[1].replicas).toBe(3);
  });

  it('keeps the data of any hook, since a pod that runs may read it', async () => {
    const metadata = { name: 'settings', annotations: { 'helm.sh/hook': 'pre-upgrade' } };
    const { data } = await planOf([{ apiVersion: 'v1', kind: 'ConfigMap', metadata }]);
    expect([...data.keys()]).toEqual(['ConfigMap default/settings']);
  });

  it('takes a relative hostPath from the working folder', async () => {
    const volumes = [{ name: 'pages', hostPath: { path: './pages', type: 'Directory' } }];
    const { workloads } = await planOf([job('site', {}, { volumes })]);
    expect(workloads[0].template.spec.volumes[0].hostPath).toEqual({ path: resolve('pages'), type: 'Directory' });
  });

  it('warns of a claim that nothing defines, and refuses a name that is a path', async () => {
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const plan = await planOf([
      longRunning('StatefulSet', 'db', { replicas: 2, volumeClaimTemplates: [{ metadata: { name: 'data' }, spec }] }),
      ...['data-db-1', 'data-db-2', '../out'].map((name, index) => job(`job${index}`, {}, claimed(name))),
    ]);
    expect(said(plan)).toEqual([
      expect.stringMatching(/^warning: .*claim data-db-2/),
      expect.stringMatching(/^error: "..\/out"/),
    ]);
  });

  it('skips with a warning a Service that has no selector, and an SCTP port', async () => {
    const ports = [
      { name: 'a', port: 80 },
      { name: 'b', port: 81, protocol: 'SCTP' },
    ];
    const plan = await planOf([service('manual', { selector: {} }), service('web', { ports })]);
    expect(plan.services).toMatchObject([{ name: 'web', ports: [{ port: 80, targetPort: 80, protocol: 'TCP' }] }]);
    expect(plan.findings.map(({ severity }) => severity)).toEqual(['warning', 'warning']);
  });
});
