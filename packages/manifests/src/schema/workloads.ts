import type { Field } from './field';
import { claimSpec } from './external-volumes';
import { dnsLabel } from './formats';
import { labelSelector, metadata, selects, templateMetadata } from './metadata';
import { podSpec } from './pod-spec';
import {
  anyMap,
  choice,
  nonEmpty,
  flag,
  integer,
  isRecord,
  numberOr,
  text,
  textAs,
  type Decoded,
  type Shape,
} from './shapes';
import { list, object, prepared, required, type ObjectOf, type Rule } from './structures';

export const typeFields = { apiVersion: text, kind: text, metadata: required(metadata) };

export function resource<T>(spec: Shape<T>): Shape<ObjectOf<typeof typeFields> & { spec?: T }> {
  return object({ ...typeFields, spec: required(spec), status: anyMap });
}

export const count = integer(0);
export const template = required(object({ metadata: templateMetadata, spec: required(podSpec) }));
export type Template = Decoded<typeof template>;

type Selecting = { selector?: Decoded<typeof labelSelector>; template?: Template };

export const checkSelector: Rule<Selecting> = ({ selector, template }, field) => {
  const labels = field.at('template', 'metadata', 'labels');
  const names = Object.keys(selector?.matchLabels ?? {});
  if (!selector || !template || names.some((name) => labels.at(name).isFaulty)) return;
  if (selects(selector, template.metadata?.labels)) return;
  labels.invalid('do not match spec.selector', 'Give the template every label that the selector asks for.');
};

function checkLongRunning({ selector, template }: Selecting, field: Field): void {
  if (selector && Object.keys(selector.matchLabels ?? {}).length + (selector.matchExpressions?.length ?? 0) === 0) {
    field.at('selector').invalid('selects every pod', 'Add matchLabels.');
  }
  const { restartPolicy, activeDeadlineSeconds } = template?.spec ?? {};
  const spec = field.at('template', 'spec');
  const fix = 'Remove it, or use a Job or a Pod.';
  if (restartPolicy && restartPolicy !== 'Always')
    spec.at('restartPolicy').invalid('must be Always for this kind', fix);
  if (activeDeadlineSeconds) spec.at('activeDeadlineSeconds').forbid('may not be set for this kind', fix);
}

const percent = textAs((value) =>
  /^\d+%$/.test(value) ? undefined : { message: 'is not a number or a percentage', fix: 'Write it as 1 or 25%.' },
);
const share = numberOr(count, nonEmpty(percent));
const isZero = (amount?: number | string): boolean => parseInt(String(amount)) === 0;

const checkUnavailable: Rule<{ maxUnavailable?: number | string }> = ({ maxUnavailable }, field) => {
  if (typeof maxUnavailable !== 'string' || !(parseInt(maxUnavailable) > 100)) return;
  field.at('maxUnavailable').invalid('is more than 100%', 'Lower it.');
};

const surge = { maxUnavailable: share, maxSurge: share };

const onlyWhenRolling: Rule<{ type?: string; rollingUpdate?: object }> = ({ type, rollingUpdate }, field) => {
  if (rollingUpdate && type && type !== 'RollingUpdate') field.at('rollingUpdate').forbid(`may not be set for ${type}`);
};

const common = { selector: required(labelSelector), template, minReadySeconds: count };
const RULES = [checkSelector, checkLongRunning];

export const replicaSet = resource(object({ ...common, replicas: count }, ...RULES));

const deploymentRollout = object(surge, checkUnavailable, ({ maxUnavailable, maxSurge }, field) => {
  if (!isZero(maxUnavailable) || !isZero(maxSurge)) return;
  field.at('maxUnavailable').invalid('may not be 0 when maxSurge is', 'Raise one of the two.');
});

export const deployment = resource(
  object(
    {
      ...common,
      replicas: count,
      strategy: object(
        { type: choice('RollingUpdate', 'Recreate'), rollingUpdate: deploymentRollout },
        onlyWhenRolling,
      ),
      revisionHistoryLimit: count,
      paused: flag,
      progressDeadlineSeconds: count,
    },
    ...RULES,
    ({ progressDeadlineSeconds = 600, minReadySeconds = 0 }, field) => {
      if (progressDeadlineSeconds > minReadySeconds) return;
      field.at('progressDeadlineSeconds').invalid('must be more than minReadySeconds', 'Raise it.');
    },
  ),
);

const daemonRollout = object(surge, checkUnavailable, ({ maxUnavailable = 1, maxSurge = 0 }, field) => {
  if (isZero(maxUnavailable) !== isZero(maxSurge)) return;
  field.invalid('exactly one of maxUnavailable and maxSurge must be 0', 'Set both.');
});

export const daemonSet = resource(
  object(
    {
      ...common,
      updateStrategy: object({ type: choice('RollingUpdate', 'OnDelete'), rollingUpdate: daemonRollout }),
      revisionHistoryLimit: count,
    },
    ...RULES,
  ),
);

const retention = choice('Retain', 'Delete');
const statefulSpec = object(
  {
    ...common,
    replicas: count,
    serviceName: textAs(dnsLabel),
    volumeClaimTemplates: list(
      object({ ...typeFields, metadata: templateMetadata, spec: required(claimSpec), status: anyMap }),
    ),
    podManagementPolicy: choice('OrderedReady', 'Parallel'),
    updateStrategy: object(
      { type: choice('RollingUpdate', 'OnDelete'), rollingUpdate: object({ partition: count, maxUnavailable: share }) },
      onlyWhenRolling,
    ),
    revisionHistoryLimit: count,
    persistentVolumeClaimRetentionPolicy: object({ whenDeleted: retention, whenScaled: retention }),
    ordinals: object({ start: count }),
  },
  ...RULES,
);

/** Its controller gives each pod a volume for each claim template, so the template's mounts may name those. */
export const statefulSet = resource(prepared(statefulSpec, withClaimedVolumes));

function withClaimedVolumes(spec: unknown): unknown {
  if (!isRecord(spec) || !Array.isArray(spec.volumeClaimTemplates)) return spec;
  const { template } = spec;
  if (!isRecord(template) || !isRecord(template.spec)) return spec;
  const own: unknown = template.spec.volumes ?? [];
  if (!Array.isArray(own)) return spec;
  const taken = new Set(own.map((volume: unknown) => isRecord(volume) && volume.name));
  const claimed = spec.volumeClaimTemplates
    .map((claim: unknown) => isRecord(claim) && isRecord(claim.metadata) && claim.metadata.name)
    .filter((name) => name && !taken.has(name))
    .map((name) => ({ name, persistentVolumeClaim: { claimName: name } }));
  return {
    ...spec,
    template: { ...template, spec: { ...template.spec, volumes: [...(own as unknown[]), ...claimed] } },
  };
}
