import { quote, type Field } from './field';
import { qualifiedName, timeZone } from './formats';
import { labelSelector, templateMetadata } from './metadata';
import { choice, nonEmpty, flag, INT64_MAX, integer, text, textAs } from './shapes';
import { list, object, required, type ObjectOf } from './structures';
import { checkSelector, count, resource, template } from './workloads';

const onExitCodes = object(
  { containerName: nonEmpty(text), operator: required(choice('In', 'NotIn')), values: required(list(integer())) },
  ({ operator, values = [] }, field) => {
    if (operator === 'In' && values.includes(0)) field.at('values').invalid('may not hold 0 for In', 'Remove it.');
    if (values.every((value, index) => index === 0 || value > values[index - 1]!)) return;
    field.at('values').invalid('must rise, with no repeats', 'Sort them.');
  },
);

const failureRule = object(
  {
    action: required(choice('FailJob', 'FailIndex', 'Ignore', 'Count')),
    onExitCodes,
    onPodConditions: list(
      object({ type: required(textAs(qualifiedName)), status: choice('True', 'False', 'Unknown') }),
    ),
  },
  ({ onExitCodes, onPodConditions = [] }, field) => {
    if (Boolean(onExitCodes) !== onPodConditions.length > 0) return;
    field.invalid('must have exactly one of onExitCodes and onPodConditions', 'Give each a rule of its own.');
  },
);

const fields = {
  template,
  parallelism: count,
  completions: count,
  completionMode: choice('NonIndexed', 'Indexed'),
  activeDeadlineSeconds: integer(0, INT64_MAX),
  backoffLimit: count,
  backoffLimitPerIndex: count,
  maxFailedIndexes: count,
  podFailurePolicy: object({ rules: list(failureRule) }),
  successPolicy: object({ rules: required(list(object({ succeededIndexes: text, succeededCount: count }))) }),
  podReplacementPolicy: nonEmpty(choice('TerminatingOrFailed', 'Failed')),
  selector: labelSelector,
  manualSelector: flag,
  ttlSecondsAfterFinished: count,
  suspend: flag,
  managedBy: text,
};
type JobFields = ObjectOf<typeof fields>;

function checkFailures({ template, podFailurePolicy }: JobFields, field: Field): void {
  if (!template?.spec) return;
  const { restartPolicy = '', containers = [], initContainers = [] } = template.spec;
  const allowed = podFailurePolicy ? ['Never'] : ['Never', 'OnFailure'];
  if (!allowed.includes(restartPolicy)) {
    const message = `must be ${allowed.join(' or ')} for this Job, where the default is Always`;
    field.at('template', 'spec', 'restartPolicy').invalid(message, 'Set restartPolicy: Never.');
  }
  const names = new Set([...containers, ...initContainers].map(({ name }) => name));
  podFailurePolicy?.rules?.forEach(({ onExitCodes: { containerName } = {} }, index) => {
    if (!containerName || names.has(containerName)) return;
    const at = field.at('podFailurePolicy', 'rules', index, 'onExitCodes', 'containerName');
    at.error('not-found', `${quote(containerName)} is not among the pod's containers`, 'Check the name.');
  });
}

function checkIndexes(spec: JobFields, field: Field): void {
  if (spec.completionMode !== 'Indexed') {
    for (const name of ['backoffLimitPerIndex', 'maxFailedIndexes', 'successPolicy'] as const) {
      if (spec[name] !== undefined) field.at(name).forbid('needs completionMode: Indexed');
    }
    return;
  }
  if (spec.completions === undefined && spec.parallelism !== undefined) field.at('completions').missing();
  if (spec.maxFailedIndexes === undefined) return;
  if (spec.backoffLimitPerIndex === undefined) field.at('backoffLimitPerIndex').missing('maxFailedIndexes needs it.');
  if (spec.maxFailedIndexes <= (spec.completions ?? 1)) return;
  field.at('maxFailedIndexes').invalid('is more than completions', 'Lower it.');
}

function checkOwnSelector({ selector, manualSelector }: JobFields, field: Field): void {
  if (manualSelector && !selector) field.at('selector').missing('manualSelector needs it.');
  // One that the API server made, as in the output of `kubectl get`, is let through.
  const chosen = Object.keys(selector?.matchLabels ?? {}).some((key) => !/(controller-uid|job-name)$/.test(key));
  if (chosen && !manualSelector)
    field.at('selector').forbid('is made by the API server, unless manualSelector is true');
}

const jobSpec = object(fields, checkSelector, checkOwnSelector, checkFailures, checkIndexes);

export const job = resource(jobSpec);

export const cronJob = resource(
  object({
    // Nothing here schedules, so the text is not parsed.
    schedule: required(text),
    jobTemplate: required(object({ metadata: templateMetadata, spec: required(jobSpec) })),
    timeZone: nonEmpty(textAs(timeZone)),
    startingDeadlineSeconds: integer(0, INT64_MAX),
    concurrencyPolicy: choice('Allow', 'Forbid', 'Replace'),
    suspend: flag,
    successfulJobsHistoryLimit: count,
    failedJobsHistoryLimit: count,
  }),
);
