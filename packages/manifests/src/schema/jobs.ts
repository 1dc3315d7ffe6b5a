import { labelSelector, templateMetadata } from './metadata';
import { choice, flag, INT64_MAX, integer, text, textAs, type Format } from './shapes';
import { list, object, required } from './structures';
import { checkSelector, count, resource, template } from './workloads';

const failureRule = object({
  action: required(choice('FailJob', 'FailIndex', 'Ignore', 'Count')),
  onExitCodes: object({
    containerName: text,
    operator: required(choice('In', 'NotIn')),
    values: required(list(integer())),
  }),
  onPodConditions: list(object({ type: required(text), status: choice('True', 'False', 'Unknown') })),
});

const jobSpec = object(
  {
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
    podReplacementPolicy: choice('TerminatingOrFailed', 'Failed'),
    selector: labelSelector,
    manualSelector: flag,
    ttlSecondsAfterFinished: count,
    suspend: flag,
    managedBy: text,
  },
  checkSelector,
  ({ template, podFailurePolicy, completionMode, completions, parallelism, ...spec }, field) => {
    const allowed = podFailurePolicy ? ['Never'] : ['Never', 'OnFailure'];
    if (template?.spec && !allowed.includes(template.spec.restartPolicy ?? '')) {
      const message = `must be ${allowed.join(' or ')} for this Job, where the default is Always`;
      field.at('template', 'spec', 'restartPolicy').invalid(message, 'Set restartPolicy: Never.');
    }
    if (completionMode === 'Indexed') {
      if (completions === undefined && parallelism !== undefined) field.at('completions').missing();
      return;
    }
    for (const name of ['backoffLimitPerIndex', 'maxFailedIndexes', 'successPolicy'] as const) {
      if (spec[name] !== undefined) field.at(name).forbid('needs completionMode: Indexed');
    }
  },
);

export const job = resource(jobSpec);

const CRON_FIELDS = [
  { min: 0, max: 59, names: '' },
  { min: 0, max: 23, names: '' },
  { min: 1, max: 31, names: '' },
  { min: 1, max: 12, names: 'jan feb mar apr may jun jul aug sep oct nov dec' },
  { min: 0, max: 6, names: 'sun mon tue wed thu fri sat' },
];

function isCronField(field: string, position: number): boolean {
  const { min, max, names } = CRON_FIELDS[position]!;
  const valueOf = (word: string): number =>
    /^\d+$/.test(word) ? Number(word) : min + (names.split(' ').indexOf(word) + 1 || NaN) - 1;
  return field.split(',').every((part) => {
    const [matched, from, to, step] = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(part) ?? [];
    if (!matched || Number(step) === 0) return false;
    return !from || (min <= valueOf(from) && valueOf(from) <= valueOf(to ?? from) && valueOf(to ?? from) <= max);
  });
}

const schedule: Format = (value) => {
  if (/^@(yearly|annually|monthly|weekly|daily|midnight|hourly|every \d\S*[a-z])$/.test(value)) return undefined;
  const fields = value.trim().toLowerCase().split(/\s+/);
  if (fields.length === CRON_FIELDS.length && fields.every(isCronField)) return undefined;
  return { message: 'is not a schedule', fix: 'Give minute, hour, day, month and weekday, as in "*/5 * * * *".' };
};

const timeZone: Format = (name) => {
  try {
    return void new Intl.DateTimeFormat('en', { timeZone: name });
  } catch {
    return { message: 'is not a time zone', fix: 'Write it as Europe/Paris.' };
  }
};

export const cronJob = resource(
  object({
    schedule: required(textAs(schedule)),
    jobTemplate: required(object({ metadata: templateMetadata, spec: required(jobSpec) })),
    timeZone: textAs(timeZone),
    startingDeadlineSeconds: integer(0, INT64_MAX),
    concurrencyPolicy: choice('Allow', 'Forbid', 'Replace'),
    suspend: flag,
    successfulJobsHistoryLimit: count,
    failedJobsHistoryLimit: count,
  }),
);
