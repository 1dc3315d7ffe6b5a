import type { Path } from './diagnostic';
import type { Field } from './schema/field';
import { dnsLabel, trimmed } from './schema/formats';
import { cronJob, job } from './schema/jobs';
import type { Metadata } from './schema/metadata';
import { podSpec } from './schema/pod-spec';
import { checkFormat, type Shape } from './schema/shapes';
import { daemonSet, deployment, replicaSet, resource, statefulSet, type Template } from './schema/workloads';

/** The one pod that an object gives, before its defaults. */
export interface PodDraft {
  owner: Metadata;
  template: Template;
  /** Where the template is within the object. */
  path: Path;
  /** A StatefulSet's pod is named for its place in the set. */
  ordinal?: number;
  /** The object's own, where it is a workload. */
  spec?: object;
}

type PodReader = (value: unknown, field: Field) => PodDraft;

const TEMPLATE = ['spec', 'template'];
const pod = resource(podSpec);

const readPod: PodReader = (value, field) => {
  const { metadata = {}, spec } = pod(value, field) ?? {};
  // The API server checks this of a Pod, and not of a template.
  for (const list of ['containers', 'initContainers'] as const) {
    spec?.[list]?.forEach(({ image = '' }, index) =>
      checkFormat(image, field.at('spec', list, index, 'image'), trimmed),
    );
  }
  return { owner: metadata, template: { metadata, spec }, path: [] };
};

function templated(shape: Shape<{ metadata?: Metadata; spec?: { template?: Template } }>): PodReader {
  return (value, field) => {
    const { metadata = {}, spec } = shape(value, field) ?? {};
    return { owner: metadata, template: spec?.template ?? {}, path: TEMPLATE, spec };
  };
}

const readStatefulSet: PodReader = (value, field) => {
  const { metadata = {}, spec } = statefulSet(value, field) ?? {};
  if (metadata.name) checkFormat(metadata.name, field.at('metadata', 'name'), dnsLabel);
  const subdomain = spec?.serviceName ? { subdomain: spec.serviceName } : {};
  const template = { ...spec?.template, spec: { ...spec?.template?.spec, ...subdomain } };
  return { owner: metadata, template, path: TEMPLATE, ordinal: spec?.ordinals?.start ?? 0, spec };
};

/** With one pod, a Job's deadline is that pod's. */
function jobTemplate(spec: { template?: Template; activeDeadlineSeconds?: number } = {}): Template {
  const { template = {}, activeDeadlineSeconds: deadline } = spec;
  if (!deadline) return template;
  const activeDeadlineSeconds = Math.min(deadline, template.spec?.activeDeadlineSeconds ?? Infinity);
  return { ...template, spec: { ...template.spec, activeDeadlineSeconds } };
}

function checkNameLength({ name = '' }: Metadata, longest: number, field: Field): void {
  if (name.length > longest)
    field.at('metadata', 'name').invalid(`is longer than ${longest} characters`, 'Shorten it.');
}

const readJob: PodReader = (value, field) => {
  const { metadata = {}, spec } = job(value, field) ?? {};
  checkNameLength(metadata, 63, field);
  if (spec?.completionMode === 'Indexed' && metadata.name)
    checkFormat(metadata.name, field.at('metadata', 'name'), dnsLabel);
  return { owner: metadata, template: jobTemplate(spec), path: TEMPLATE, spec };
};

const readCronJob: PodReader = (value, field) => {
  const { metadata = {}, spec } = cronJob(value, field) ?? {};
  checkNameLength(metadata, 52, field);
  return {
    owner: metadata,
    template: jobTemplate(spec?.jobTemplate?.spec),
    path: ['spec', 'jobTemplate', ...TEMPLATE],
    spec,
  };
};

/** By kind. Each checks the whole object, and its draft is of use only if that finds no error. */
export const POD_READERS = new Map<string, PodReader>([
  ['Pod', readPod],
  ['Deployment', templated(deployment)],
  ['ReplicaSet', templated(replicaSet)],
  ['DaemonSet', templated(daemonSet)],
  ['StatefulSet', readStatefulSet],
  ['Job', readJob],
  ['CronJob', readCronJob],
]);
