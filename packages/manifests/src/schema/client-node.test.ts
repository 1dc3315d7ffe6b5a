// Holds the names and types of the schema's fields to the models of @kubernetes/client-node.
import * as models from '@kubernetes/client-node/dist/gen/models/all.js';
import { expect, it } from 'vitest';
import { configMap, secret } from './data';
import { Field } from './field';
import { cronJob, job } from './jobs';
import { podSpec } from './pod-spec';
import { persistentVolumeClaim, service } from './services';
import { fieldsOf } from './structures';
import { daemonSet, deployment, replicaSet, resource, statefulSet } from './workloads';

/** Taken as any map, since Podwright does not read them. */
const UNCHECKED = /Status$|^V1(EphemeralContainer|ManagedFieldsEntry|SessionAffinityConfig)$/;
/** Fields of a later Kubernetes than the models describe. */
const NEWER = ['V1PodSpec.workloadRef'];

const SAMPLES = { string: 'a', number: 1, boolean: true, Date: '2030-01-31T12:00:00Z', list: [], map: {} };
/** The samples that are of each of the models' types. */
const kindsOf = (type) =>
  ({
    string: ['string', 'Date'],
    Date: ['string', 'Date'],
    IntOrString: ['string', 'Date', 'number'],
    number: ['number'],
    boolean: ['boolean'],
  })[type] ?? [type.startsWith('Array<') ? 'list' : 'map'];

function errorsOf(shape, value) {
  const codes = [];
  shape(value, new Field({ errors: 0, report: ({ code }) => codes.push(code), locate: () => ({}), written() {} }));
  return codes;
}

const isQuantity = (shape, wrap) => errorsOf(shape, wrap('1Mi')).length === 0 && errorsOf(shape, wrap('a')).length > 0;

/** `wrap` puts a value where the type stands: in a list, in a map, or alone. */
function* differences(shape, type, path, wrap = (value) => value) {
  const accepted = Object.keys(SAMPLES).filter((kind) => !errorsOf(shape, wrap(SAMPLES[kind])).includes('wrong-type'));
  // The models call a quantity a string. The API server takes a number too.
  const expected = kindsOf(type === 'string' && isQuantity(shape, wrap) ? 'IntOrString' : type);
  if (accepted.toSorted().join() !== expected.toSorted().join()) yield `${path} takes ${accepted}, and is a ${type}`;

  const [, item] = /^Array<(.+)>$/.exec(type) ?? [];
  if (item) return yield* differences(shape, item, `${path}[]`, (value) => [value]);
  const [, entry] = /^\{ \[key: string\]: (.+); \}$/.exec(type) ?? [];
  if (entry) return yield* differences(shape, entry, `${path}.*`, (value) => ({ cpu: value }));
  if (!models[type] || UNCHECKED.test(type)) return;

  const fields = fieldsOf(shape) ?? {};
  const attributes = new Map(models[type].getAttributeTypeMap().map(({ baseName, type }) => [baseName, type]));
  for (const name of new Set([...attributes.keys(), ...Object.keys(fields)])) {
    if (NEWER.includes(`${type}.${name}`) && !attributes.has(name)) continue;
    if (!fields[name]) yield `${path}.${name} is not in the schema`;
    else if (!attributes.has(name)) yield `${path}.${name} is not in ${type}`;
    else yield* differences(fields[name], attributes.get(name), `${path}.${name}`);
  }
}

it.each(
  Object.entries({
    V1Pod: resource(podSpec),
    V1ConfigMap: configMap,
    V1Secret: secret,
    V1Deployment: deployment,
    V1ReplicaSet: replicaSet,
    V1DaemonSet: daemonSet,
    V1StatefulSet: statefulSet,
    V1Job: job,
    V1CronJob: cronJob,
    V1Service: service,
    V1PersistentVolumeClaim: persistentVolumeClaim,
  }),
)('has the fields of %s, with their types, and no others', (type, shape) => {
  expect([...differences(shape, type, type)]).toEqual([]);
});

it('finds a field that is missing, added or of another type', () => {
  const { metadata } = fieldsOf(configMap);
  expect([...differences(secret, 'V1ConfigMap', '')]).toEqual([
    '.binaryData is not in the schema',
    '.type is not in V1ConfigMap',
    '.stringData is not in V1ConfigMap',
  ]);
  expect([...differences(fieldsOf(metadata).name, 'number', 'name')]).toEqual([
    'name takes string,Date, and is a number',
  ]);
});
