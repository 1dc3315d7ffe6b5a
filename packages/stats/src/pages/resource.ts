import type { MetricFamily } from '@podwright/contracts';
import type { Sample } from '../sampler';
import type { Usage } from '../usage';
import { familiesOf, toSeconds, type Labels } from './series';

function usageFamilies(kind: 'node' | 'pod' | 'container', all: { labels: Labels; usage?: Usage }[]): MetricFamily[] {
  const subjects = all.flatMap(({ labels, usage }) => (usage ? { labels, ...usage } : []));
  return familiesOf(subjects, [
    [
      `${kind}_cpu_usage_seconds_total`,
      `CPU time that the ${kind} has used.`,
      ({ cpu }) => toSeconds(cpu?.nanoseconds, 1e9),
    ],
    [`${kind}_memory_working_set_bytes`, `The working set of the ${kind}.`, ({ memory }) => memory?.workingSet],
    [`${kind}_swap_usage_bytes`, `Swap that the ${kind} uses.`, ({ memory }) => memory?.swap],
  ]);
}

/** `/metrics/resource`. metrics-server takes its rates from the timestamps. */
export function resourceFamilies({ node, pods: samples }: Sample): MetricFamily[] {
  const pods = samples.map((sample) => {
    const { namespace, name } = sample.pod.metadata;
    return { ...sample, labels: { namespace, pod: name } };
  });
  const containers = pods.flatMap(({ containers, labels }) =>
    containers.map((container) => ({ ...container, labels: { container: container.name, ...labels } })),
  );
  return [
    ...usageFamilies('node', [{ labels: {}, usage: node.usage }]),
    ...usageFamilies('pod', pods),
    ...usageFamilies('container', containers),
    ...familiesOf(containers, [
      ['container_start_time_seconds', 'When the container started.', ({ startedAt }) => toSeconds(startedAt, 1000)],
      ['container_swap_limit_bytes', 'Swap that the container may use.', ({ usage }) => usage?.memory?.swapLimit],
    ]),
    ...familiesOf(
      [{ labels: {} }],
      [['resource_scrape_error', '1 if the node could not be measured.', () => (node.usage?.memory ? 0 : 1)]],
    ),
  ];
}
