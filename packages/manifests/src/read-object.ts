import { closestName } from '@podwright/pod-model';
import type { Entry } from './collect';
import type { Diagnostic } from './diagnostic';
import { identityOf } from './identity';
import { apiVersionOf, isBuiltIn } from './kinds';
import type { ManifestResource } from './manifests';
import { POD_READERS } from './pod-readers';
import { configMap, secret } from './schema/data';
import type { Field } from './schema/field';
import type { Metadata } from './schema/metadata';
import { persistentVolumeClaim, service } from './schema/services';
import { isRecord, text, wrongType, type Shape } from './schema/shapes';
import { toPod } from './to-pod';

const DATA_SHAPES = new Map(Object.entries({ ConfigMap: configMap, Secret: secret }));

type OptionalShape = Shape<{ metadata?: Metadata; spec?: object }>;
/** Pods can start without these, so a fault in one is never an error. */
const OPTIONAL_SHAPES = new Map<string, OptionalShape>(
  Object.entries({ Service: service, PersistentVolumeClaim: persistentVolumeClaim }),
);

/** Checks one object, or each item of a List, and gives an entry for each that has no error. */
export function* readObject(value: unknown, field: Field): Generator<Entry, void> {
  if (!isRecord(value)) {
    const fix = Array.isArray(value)
      ? 'Put --- between objects, or put them in the items of a List.'
      : 'A manifest begins with apiVersion and kind.';
    return wrongType(field, 'a Kubernetes object', value, fix);
  }
  const apiVersion = typeField(value, 'apiVersion', field);
  const kind = typeField(value, 'kind', field);
  if (!apiVersion || !kind) return;
  if (kind === 'List' || (kind.endsWith('List') && 'items' in value)) return yield* readList(value, kind, field);

  const errorsBefore = field.errors;
  const builtIn = isBuiltIn(apiVersion, kind, field);
  const readPod = builtIn && POD_READERS.get(kind);
  const dataShape = builtIn && DATA_SHAPES.get(kind);
  const namedAt = field.at('metadata', 'name').location;

  if (readPod) {
    const draft = readPod(value, field);
    if (field.errors > errorsBefore) return;
    const pod = toPod(kind, draft, field);
    const object = { metadata: identityOf(draft.owner, namedAt), spec: draft.spec };
    yield { type: 'pod', resource: resourceOf(kind, object, field), pod };
  } else if (dataShape) {
    const decoded = dataShape(value, field);
    if (field.errors > errorsBefore) return;
    const object = { ...decoded, metadata: identityOf(decoded?.metadata ?? {}, namedAt) };
    yield { type: 'data', resource: resourceOf(kind, object, field) };
  } else if (field.errors === errorsBefore) {
    const name = isRecord(value.metadata) && typeof value.metadata.name === 'string' ? value.metadata.name : undefined;
    const shape = builtIn && OPTIONAL_SHAPES.get(kind);
    const optional = shape ? readOptional(kind, shape, value, field) : undefined;
    yield { type: 'skipped', object: { ...field.location, kind, name }, optional };
  }
}

function resourceOf(kind: string, object: ManifestResource['object'], field: Field): ManifestResource {
  return { kind, object, locate: (path) => field.at(...path).location };
}

/** Gives the object, or a warning of its first fault. */
function readOptional(kind: string, shape: OptionalShape, value: unknown, field: Field): ManifestResource | Diagnostic {
  let fault: Diagnostic | undefined;
  const checked = field.reportingTo((diagnostic) => (fault ??= diagnostic));
  const { metadata = {}, spec } = shape(value, checked) ?? {};
  if (fault) return { ...fault, severity: 'warning', message: `${fault.message}, so this ${kind} is skipped` };
  return resourceOf(kind, { metadata: identityOf(metadata, field.at('metadata', 'name').location), spec }, field);
}

function typeField(object: Record<string, unknown>, name: 'apiVersion' | 'kind', field: Field): string | undefined {
  if (object[name]) return text(object[name], field.at(name));
  const typo = Object.keys(object).find((key) => key !== name && closestName(key, [name]));
  if (typo) return field.at(typo).error('unknown-field', 'unknown field', `Did you mean ${name}?`);
  const example = name === 'kind' ? 'Pod' : (apiVersionOf(object.kind) ?? 'v1');
  return field.at(name).missing(`Add it, as in ${name}: ${example}.`);
}

/** The items of a typed list, such as the API server's PodList, may leave their type to it. */
function* readList({ apiVersion, items }: Record<string, unknown>, kind: string, field: Field): Generator<Entry, void> {
  if (items === undefined || items === null) return;
  if (!Array.isArray(items)) return wrongType(field.at('items'), 'a list', items, 'Begin each item with a dash.');
  const implied = kind === 'List' ? {} : { apiVersion, kind: kind.slice(0, -'List'.length) };
  for (const [index, item] of (items as unknown[]).entries()) {
    yield* readObject(isRecord(item) ? { ...implied, ...item } : item, field.at('items', index).asRoot());
  }
}
