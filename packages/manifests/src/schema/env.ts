import { parseQuantity } from '@podwright/pod-model';
import { annotationKey, dataKey, dnsLabel, dnsSubdomain, envName, noBacksteps, qualifiedName } from './formats';
import { choice, flag, quantity, text, textAs, type Shape } from './shapes';
import { exactlyOne, object, required } from './structures';

/** The downward API: one of `paths`, or a single label or annotation. */
export function fieldRef(...paths: string[]): Shape<{ fieldPath?: string; apiVersion?: string }> {
  const whole = choice(...paths, "metadata.labels['KEY']", "metadata.annotations['KEY']");
  const keyed = textAs((path) => {
    const key = path.slice(path.indexOf("['") + 2, -2);
    return path.startsWith('metadata.labels') ? qualifiedName(key) : annotationKey(key);
  });
  const fieldPath: Shape<string> = (value, field) =>
    (typeof value === 'string' && /^metadata\.(labels|annotations)\['.*'\]$/.test(value) ? keyed : whole)(value, field);
  return object({ fieldPath: required(fieldPath), apiVersion: choice('v1') });
}

const RESOURCES = ['limits', 'requests'].flatMap((side) =>
  ['cpu', 'memory', 'ephemeral-storage'].map((name) => `${side}.${name}`),
);
const standardResource = choice(...RESOURCES);
const resource: Shape<string> = (value, field) =>
  typeof value === 'string' && /^(limits|requests)\.hugepages-/.test(value) ? value : standardResource(value, field);

const BYTE_DIVISORS = ['1', '1k', '1M', '1G', '1T', '1P', '1E', '1Ki', '1Mi', '1Gi', '1Ti', '1Pi', '1Ei'];

export const resourceFieldRef = object(
  { resource: required(resource), containerName: text, divisor: quantity },
  ({ resource, divisor = '0' }, field) => {
    const allowed = resource?.endsWith('.cpu') ? ['1', '1m'] : BYTE_DIVISORS;
    if (['0', ...allowed].some((each) => parseQuantity(each) === parseQuantity(divisor))) return;
    field.at('divisor').invalid(`${divisor} is not a divisor of this resource`, `Use one of ${allowed.join(', ')}.`);
  },
);

const objectName = required(textAs(dnsSubdomain));
const keyRef = object({ name: objectName, key: required(textAs(dataKey)), optional: flag });
const objectRef = object({ name: objectName, optional: flag });

const valueSources = {
  fieldRef: fieldRef(
    ...['name', 'namespace', 'uid'].map((name) => `metadata.${name}`),
    ...['nodeName', 'serviceAccountName'].map((name) => `spec.${name}`),
    ...['hostIP', 'hostIPs', 'podIP', 'podIPs'].map((name) => `status.${name}`),
  ),
  resourceFieldRef,
  configMapKeyRef: keyRef,
  secretKeyRef: keyRef,
  fileKeyRef: object({
    volumeName: required(textAs(dnsLabel)),
    path: required(textAs(noBacksteps)),
    key: required(textAs(envName)),
    optional: flag,
  }),
};

export const envVar = object(
  {
    name: required(textAs(envName)),
    value: text,
    valueFrom: object(valueSources, exactlyOne('source', Object.keys(valueSources))),
  },
  ({ value, valueFrom }, field) => {
    if (value && valueFrom) field.at('valueFrom').forbid('may not be set when value is', 'Keep one of the two.');
  },
);

export const envFrom = object(
  { configMapRef: objectRef, secretRef: objectRef, prefix: textAs(envName) },
  exactlyOne('source', ['configMapRef', 'secretRef']),
);
