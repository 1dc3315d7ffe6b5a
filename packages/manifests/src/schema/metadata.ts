import type { Field } from './field';
import { annotationKey, dnsLabel, dnsSubdomain, labelValue, qualifiedName } from './formats';
import { anyMap, choice, flag, INT64_MAX, integer, text, textAs, timestamp, type Decoded, type Format } from './shapes';
import { dictionary, list, object, required, type Rule } from './structures';

const ANNOTATION_BYTES = 256 * 1024;

export const labels = dictionary(textAs(labelValue), qualifiedName);

export const sizeOf = (entries: Record<string, string> = {}): number =>
  Object.entries(entries).reduce((sum, [key, value]) => sum + Buffer.byteLength(key) + Buffer.byteLength(value), 0);

const ownerReference = object({
  apiVersion: required(text),
  kind: required(text),
  name: required(text),
  uid: required(text),
  controller: flag,
  blockOwnerDeletion: flag,
});

const finalizer: Format = (name) =>
  name.includes('/') || ['kubernetes', 'orphan', 'foregroundDeletion'].includes(name)
    ? qualifiedName(name)
    : { message: 'needs a prefix', fix: 'Write it as example.com/name.' };

const shared = {
  labels,
  annotations: dictionary(text, annotationKey),
  uid: text,
  resourceVersion: text,
  selfLink: text,
  generation: integer(0, INT64_MAX),
  creationTimestamp: timestamp,
  deletionTimestamp: timestamp,
  deletionGracePeriodSeconds: integer(0, INT64_MAX),
  ownerReferences: list(ownerReference),
  finalizers: list(required(textAs(finalizer))),
  managedFields: list(anyMap),
};

function checkAnnotations({ annotations }: { annotations?: Record<string, string> }, field: Field): void {
  if (sizeOf(annotations) <= ANNOTATION_BYTES) return;
  field.at('annotations').invalid('are over the limit of 256 KiB', 'Move the data to a ConfigMap.');
}

/** A template's name and namespace are not used, so the API server does not check them. */
export const templateMetadata = object(
  { name: text, generateName: text, namespace: text, ...shared },
  checkAnnotations,
);

export const metadata = object(
  {
    name: textAs(dnsSubdomain),
    generateName: textAs((prefix) => dnsSubdomain(prefix.replace(/-$/, 'x'))),
    namespace: textAs(dnsLabel),
    ...shared,
  },
  checkAnnotations,
  ({ name, generateName }, field) => {
    if (!name && !generateName) field.at('name').missing();
  },
);
export type Metadata = Decoded<typeof metadata>;

/** An operator either takes values or takes none. */
export const checkRequirement: Rule<{ operator?: string; values?: string[] }> = ({ operator, values = [] }, field) => {
  if (operator === 'In' || operator === 'NotIn') {
    if (values.length === 0) field.at('values').missing(`${operator} needs one value or more.`);
  } else if (operator === 'Gt' || operator === 'Lt') {
    if (values.length !== 1) field.at('values').invalid(`must be a single value for ${operator}`, 'Give one number.');
  } else if ((operator === 'Exists' || operator === 'DoesNotExist') && values.length > 0) {
    field.at('values').forbid(`may not be set for ${operator}`);
  }
};

export const labelSelector = object({
  matchLabels: labels,
  matchExpressions: list(
    object(
      {
        key: required(textAs(qualifiedName)),
        operator: required(choice('In', 'NotIn', 'Exists', 'DoesNotExist')),
        values: list(textAs(labelValue)),
      },
      checkRequirement,
    ),
  ),
});

export function selects(selector: Decoded<typeof labelSelector>, labelled: Record<string, string> = {}): boolean {
  const meets = ({
    key = '',
    operator,
    values = [],
  }: {
    key?: string;
    operator?: string;
    values?: string[];
  }): boolean => {
    const present = Object.hasOwn(labelled, key);
    const holds = operator === 'In' || operator === 'NotIn' ? present && values.includes(labelled[key]!) : present;
    return holds === (operator === 'In' || operator === 'Exists');
  };
  return (
    Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labelled[key] === value) &&
    (selector.matchExpressions ?? []).every(meets)
  );
}
