import { dnsLabel, dnsSubdomain, labelValue, qualifiedName } from './formats';
import { checkRequirement, labels, labelSelector } from './metadata';
import { checkFormat, choice, nonEmpty, INT64_MAX, integer, text, textAs, type Shape } from './shapes';
import { atMost, duplicateCheck, list, object, required, uniqueBy, type Rule } from './structures';

const key = required(textAs(qualifiedName));
const keys = list(key);
const weight = required(integer(1, 100));

/** The API server checks the values of a required term, and not those of a preferred one. */
const nodeTerm = (value: Shape<string>): Shape<object> =>
  object({
    matchExpressions: list(
      object(
        {
          key,
          operator: required(choice('In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt')),
          values: list(value),
        },
        checkRequirement,
      ),
    ),
    matchFields: list(
      object(
        {
          key: required(choice('metadata.name')),
          operator: required(choice('In', 'NotIn')),
          values: list(required(textAs(dnsSubdomain)), atMost(1)),
        },
        checkRequirement,
      ),
    ),
  });

const checkLabelKeys: Rule<{ labelSelector?: object; matchLabelKeys?: string[]; mismatchLabelKeys?: string[] }> = (
  term,
  field,
) => {
  if (term.labelSelector || !(term.matchLabelKeys?.length || term.mismatchLabelKeys?.length)) return;
  field.at('labelSelector').missing('Label keys only narrow a selector.');
};

const podTerm = object(
  {
    topologyKey: key,
    labelSelector,
    namespaces: list(required(textAs(dnsLabel))),
    namespaceSelector: labelSelector,
    matchLabelKeys: keys,
    mismatchLabelKeys: keys,
  },
  checkLabelKeys,
);

const podAffinity = object({
  requiredDuringSchedulingIgnoredDuringExecution: list(podTerm),
  preferredDuringSchedulingIgnoredDuringExecution: list(object({ weight, podAffinityTerm: required(podTerm) })),
});

const toleration = object(
  {
    key: textAs(qualifiedName),
    operator: choice('Equal', 'Exists'),
    value: text,
    effect: choice('NoSchedule', 'PreferNoSchedule', 'NoExecute'),
    tolerationSeconds: integer(-INT64_MAX, INT64_MAX),
  },
  ({ key, operator, value, effect, tolerationSeconds }, field) => {
    if (!key && operator !== 'Exists')
      field.at('operator').invalid('must be Exists when there is no key', 'Set it so.');
    if (value && operator === 'Exists') field.at('value').forbid('must be empty when the operator is Exists');
    else if (value) checkFormat(value, field.at('value'), labelValue);
    if (tolerationSeconds !== undefined && effect !== 'NoExecute') {
      field.at('tolerationSeconds').forbid('is only for the effect NoExecute', 'Set that effect, or remove this.');
    }
  },
);

const spreadConstraint = object(
  {
    maxSkew: required(integer(1)),
    topologyKey: required(text),
    whenUnsatisfiable: required(choice('DoNotSchedule', 'ScheduleAnyway')),
    labelSelector,
    minDomains: integer(1),
    nodeAffinityPolicy: nonEmpty(choice('Honor', 'Ignore')),
    nodeTaintsPolicy: nonEmpty(choice('Honor', 'Ignore')),
    matchLabelKeys: keys,
  },
  checkLabelKeys,
  ({ minDomains, whenUnsatisfiable }, field) => {
    if (minDomains && whenUnsatisfiable !== 'DoNotSchedule') field.at('minDomains').forbid('is only for DoNotSchedule');
  },
);

/** The fields of a pod's spec that say where it may run. */
export const schedulingFields = {
  nodeName: textAs(dnsSubdomain),
  nodeSelector: labels,
  affinity: object({
    nodeAffinity: object({
      requiredDuringSchedulingIgnoredDuringExecution: object({
        nodeSelectorTerms: required(list(nodeTerm(textAs(labelValue)))),
      }),
      preferredDuringSchedulingIgnoredDuringExecution: list(object({ weight, preference: nodeTerm(text) })),
    }),
    podAffinity,
    podAntiAffinity: podAffinity,
  }),
  tolerations: list(toleration),
  topologySpreadConstraints: list(spreadConstraint, (constraints, field) => {
    const checkUnique = duplicateCheck();
    constraints.forEach((each, index) =>
      checkUnique(`${each.topologyKey}, ${each.whenUnsatisfiable}`, field.at(index)),
    );
  }),
  schedulerName: text,
  schedulingGates: list(object({ name: key }), uniqueBy('name')),
  priority: integer(),
  priorityClassName: textAs(dnsSubdomain),
  preemptionPolicy: nonEmpty(choice('PreemptLowerPriority', 'Never')),
  workloadRef: object({ name: required(text), podGroup: required(text), podGroupReplicaKey: text }),
};
