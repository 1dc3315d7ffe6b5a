import { readFileSync } from 'node:fs';
import { container, pod, seconds, sidecar } from '@podwright/testing';
import { expect, it } from 'vitest';
import { answering, HTTP_500, httpGet, startNode, UP } from '../node.test-kit';
import { FAMILIES } from './families';
import { formatFamily } from './text-format';

const probed = pod(
  { initContainers: [sidecar('proxy')], containers: [container('app', { readinessProbe: { httpGet } })] },
  { uid: 'u1' },
);
const samples = (text: string) =>
  Object.fromEntries([...text.matchAll(/^([^#].*) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]));

/** One warm-up failure, then two successes and a failure, and then a new image. */
async function busyNode() {
  const answers = [HTTP_500, UP, UP, HTTP_500];
  const node = await startNode(
    probed,
    answering(() => answers.shift()),
  );
  await node.clock.advance(seconds(25));
  node.feed.put({
    ...probed,
    spec: { ...probed.spec, initContainers: [{ ...probed.spec.initContainers![0], image: 'proxy:2' }] },
  });
  await node.clock.advance(0);
  return { ...node, read: (path) => node.counts.routes[path]() };
}

it("counts probes under the kubelet's names, and warm-up attempts apart", async () => {
  const place = 'container="app",namespace="default",pod="web"';
  const probe = `${place},pod_uid="u1",probe_type="Readiness"`;
  expect(samples((await busyNode()).read('/metrics/probes'))).toMatchObject({
    [`prober_probe_total{${probe},result="successful"}`]: 2,
    [`prober_probe_total{${probe},result="failed"}`]: 1,
    [`podwright_probe_uncounted_total{${probe},cause="warm-up"}`]: 1,
    [`prober_probe_duration_seconds_bucket{${place},probe_type="Readiness",le="0.005"}`]: 2,
    [`prober_probe_duration_seconds_bucket{${place},probe_type="Readiness",le="+Inf"}`]: 2,
    [`prober_probe_duration_seconds_count{${place},probe_type="Readiness"}`]: 2,
  });
});

it('counts pods, containers and calls to the runtime', async () => {
  expect(samples((await busyNode()).read('/metrics'))).toMatchObject({
    'kubelet_node_name{node="node-1"}': 1,
    kubelet_running_pods: 1,
    'kubelet_running_containers{container_state="running"}': 2,
    'kubelet_active_pods{static=""}': 1,
    kubelet_started_pods_total: 1,
    'kubelet_started_containers_total{container_type="container"}': 1,
    'kubelet_started_containers_total{container_type="init_container"}': 2,
    kubelet_pod_start_duration_seconds_count: 1,
    'kubelet_runtime_operations_total{operation_type="start_container"}': 3,
    'kubelet_runtime_operations_total{operation_type="pull_image"}': 2,
    'kubelet_runtime_operations_errors_total{operation_type="pull_image"}': 0,
    'podwright_container_stops_total{cause="spec-changed"}': 1,
  });
});

it('does not count what an earlier agent started', async () => {
  const { counts } = await (await startNode(pod())).restartAgent();
  const text = counts.routes['/metrics']();
  expect(samples(text)).toMatchObject({ kubelet_running_pods: 1, kubelet_pod_start_duration_seconds_count: 0 });
  expect(text).not.toContain('kubelet_started_containers_total');
});

it("drops a pod's series with the pod, and lets no late attempt bring them back", async () => {
  const node = await busyNode();
  node.feed.remove(probed);
  await node.clock.advance(seconds(5));
  node.counts.observe!({
    type: 'probe',
    pod: probed.metadata,
    container: 'app',
    kind: 'readiness',
    counted: true,
    result: { ...UP, durationMs: 1 },
  });
  expect(node.read('/metrics/probes')).toBe('');
  expect(samples(node.read('/metrics'))).toMatchObject({
    kubelet_running_pods: 0,
    'kubelet_desired_pods{static=""}': 0,
  });
});

it('keeps a label value within its quotes', () => {
  expect(formatFamily(FAMILIES.nodeName, [[{ node: 'a"\\\nb' }, 1]]).split('\n')[2]).toBe(
    'kubelet_node_name{node="a\\"\\\\\\nb"} 1',
  );
});

it('serves exactly what docs/metrics.md lists', async () => {
  const { read } = await busyNode();
  const sections = readFileSync(new URL('../../../../docs/metrics.md', import.meta.url), 'utf8').split('\n## ');
  let families = 0;
  for (const path of ['/metrics', '/metrics/probes']) {
    const rows = sections.find((section) => section.startsWith(`\`${path}\``))!.match(/^\| `.*/gm)!;
    const documented = rows.map((row) =>
      row
        .replaceAll('`', '')
        .split('|')
        .slice(1, -1)
        .map((cell) => cell.trim()),
    );
    const served = [...read(path).matchAll(/^# HELP (\S+) (.*)\n# TYPE \S+ (.*)\n(.*)/gm)].map(
      ([, name, help, type, first]) => {
        const labels = [...first.matchAll(/(\w+)="/g)].map(([, label]) => label).filter((label) => label !== 'le');
        return [name, type, labels.join(', '), help];
      },
    );
    expect(documented).toEqual(served);
    families += served.length;
  }
  expect(families).toBe(Object.keys(FAMILIES).length);
});
