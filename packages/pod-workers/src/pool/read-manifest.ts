import { messageOf, PodwrightError, type FieldPath, type PodManifest, type Quantity } from '@podwright/contracts';
import { API_SOURCE, formatPath, parseQuantity, withDefaults } from '@podwright/pod-model';
import type { Offer } from './entry';

// Only what could not run at all is refused here. `@podwright/manifests` has the API server's whole validation.

/** Says what is wrong with a value, if anything is. */
type Check = (value: unknown, path: FieldPath) => string | undefined;

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const fault = (path: FieldPath, message: string): string => `${formatPath(path) || 'the pod'}: ${message}`;
const first = (faults: (string | undefined)[]): string | undefined => faults.find(Boolean);

const is =
  (what: string, test: (value: unknown) => boolean): Check =>
  (value, path) =>
    test(value) ? undefined : fault(path, `must be ${what}`);
const text = is('a string', (value) => typeof value === 'string');
const name = is('a string that is not empty', (value) => typeof value === 'string' && value !== '');
const number = is('a number', (value) => !Number.isNaN(Number(value)));
const quantity: Check = (value, path) => {
  try {
    return void parseQuantity(value as Quantity);
  } catch (error) {
    return fault(path, messageOf(error));
  }
};

const listOf =
  (item: Check): Check =>
  (value, path) =>
    Array.isArray(value)
      ? first(value.map((one, index) => item(one, [...path, index])))
      : fault(path, 'must be a list');
const mapOf =
  (item: Check): Check =>
  (value, path) =>
    isObject(value)
      ? first(Object.entries(value).map(([key, one]) => item(one, [...path, key])))
      : fault(path, 'must be an object');
/** The `required` fields are checked even if they are absent or null. */
const object =
  (fields: Record<string, Check> = {}, required: string[] = []): Check =>
  (value, path) => {
    if (!isObject(value)) return fault(path, 'must be an object');
    const given = Object.entries(fields).filter(
      ([key]) => required.includes(key) || (value[key] ?? undefined) !== undefined,
    );
    return first(given.map(([key, check]) => check(value[key], [...path, key])));
  };

const objects = listOf(object());
const texts = listOf(text);
const resources = object({ requests: mapOf(quantity), limits: mapOf(quantity) });
const handler = object({ exec: object({ command: texts }), httpGet: object({ httpHeaders: objects }) });
const containers = listOf(
  object(
    {
      name,
      image: text,
      command: texts,
      args: texts,
      workingDir: text,
      env: listOf(object({ name, value: text, valueFrom: object() }, ['name'])),
      envFrom: objects,
      ports: objects,
      resources,
      resizePolicy: objects,
      restartPolicyRules: objects,
      volumeMounts: listOf(object({ name, mountPath: name, subPath: text, subPathExpr: text }, ['name', 'mountPath'])),
      securityContext: object({ capabilities: object({ add: texts, drop: texts }) }),
      startupProbe: handler,
      livenessProbe: handler,
      readinessProbe: handler,
      lifecycle: object({ postStart: handler, preStop: handler }),
    },
    ['name'],
  ),
);

const checkIdentity = object({ metadata: object({ name, namespace: text, uid: text }, ['name']) }, ['metadata']);
const checkSpec = object(
  {
    containers,
    initContainers: containers,
    ephemeralContainers: containers,
    volumes: listOf(object({ name }, ['name'])),
    resources,
    overhead: mapOf(quantity),
    terminationGracePeriodSeconds: number,
    activeDeadlineSeconds: number,
    readinessGates: objects,
    tolerations: objects,
    hostAliases: listOf(object({ hostnames: texts })),
    dnsConfig: object({ nameservers: texts, searches: texts, options: listOf(object({ name }, ['name'])) }),
    securityContext: object({ sysctls: objects }),
    imagePullSecrets: objects,
  },
  ['containers'],
);

const checkPod = object({ spec: checkSpec, status: object({ conditions: objects }) }, ['spec']);

function checkContainerNames({ spec }: PodManifest): string | undefined {
  if (spec.containers.length === 0) return 'spec.containers: must have at least one container';
  const seen = new Set<string>();
  for (const field of ['initContainers', 'containers', 'ephemeralContainers'] as const) {
    for (const [index, container] of (spec[field] ?? []).entries()) {
      if (seen.has(container.name)) return fault(['spec', field, index, 'name'], 'another container has this name');
      seen.add(container.name);
    }
  }
  return undefined;
}

/** What a source gave, with its defaults. Throws if it does not even have a name. An API server has checked its own. */
export function readManifest(source: string, given: PodManifest): Offer {
  if (source === API_SOURCE) return { source, pod: withDefaults(given) };
  const nameless = checkIdentity(given, []);
  if (nameless) throw new PodwrightError('invalid-manifest', nameless);
  // A copy, so that a pod which its source changes in place and gives again is seen to differ.
  const manifest = JSON.parse(JSON.stringify(given)) as PodManifest;
  const invalid = checkPod(manifest, []) ?? checkContainerNames(manifest);
  const pod = withDefaults(invalid ? { metadata: manifest.metadata, spec: { containers: [] } } : manifest);
  return { source, pod, invalid };
}
