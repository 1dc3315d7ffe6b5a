import { PodwrightError, type ContainerRequest, type EnvVar, type ObjectRef } from '@podwright/contracts';
import { containersOf, expandVariables } from '@podwright/pod-model';
import type { SetupDeps } from '../deps';
import { fieldValue, resourceValue } from '../downward';
import { createObjectReader, textOf, type ObjectValues } from '../objects';
import { createPacer, mapLimited } from '../pacing';
import { readFileKey } from './env-file';
import { servicesFor, serviceVariables } from './service-variables';

export interface Environment {
  variables: Map<string, string>;
  /** Replaces each `$(NAME)`. The result may hold a Secret's value, so it belongs in no message. */
  expand: (text: string) => string;
}

// More than Linux lets a process start with. Without a bound, forty variables that each double the last fill any heap.
const MAX_CHARACTERS = 8 * 2 ** 20;
/** What Linux counts for a variable beside its text: a pointer, `=` and a NUL. */
const OVERHEAD = 10;

export async function environmentOf(deps: SetupDeps, request: ContainerRequest): Promise<Environment> {
  const { pod, container, signal } = request;
  const envFrom = container.envFrom ?? [];
  const env = withoutHonouredSources(deps, request);
  const readObject = createObjectReader(deps.objects, { pod, signal });
  const read = async (configMap?: ObjectRef, secret?: ObjectRef): Promise<ObjectValues | undefined> =>
    configMap ? readObject('ConfigMap', configMap) : secret && readObject('Secret', secret);
  const [services, imported, referenced] = await Promise.all([
    servicesFor(deps, pod, signal),
    mapLimited(envFrom, ({ configMapRef, secretRef }) => read(configMapRef, secretRef)),
    mapLimited(env, ({ valueFrom }) => read(valueFrom?.configMapKeyRef, valueFrom?.secretKeyRef)),
  ]);

  const { set, ...environment } = createEnvironment();
  const pace = createPacer(signal);
  for (const [name, value] of serviceVariables(pod, services)) set(name, value);
  for (const [index, values] of imported.entries()) {
    for (const key of values?.keys() ?? []) {
      await pace();
      set((envFrom[index]!.prefix ?? '') + key, textOf(values!.get(key)!));
    }
  }
  for (const [index, { name, value, valueFrom }] of env.entries()) {
    await pace();
    const resolved =
      value || !valueFrom
        ? environment.expand(value ?? '')
        : await valueOf(deps, request, valueFrom, referenced[index]);
    if (resolved !== undefined) set(name, resolved);
  }

  // A runtime would refuse these too, but may quote the value as it does.
  for (const [name, value] of environment.variables) {
    await pace();
    validateVariable(name, value);
  }
  return environment;
}

export function validateVariable(name: string, value: string): void {
  const fault = /^$|[=\0]/.test(name) ? 'cannot have this name' : value.includes('\0') && 'cannot hold a NUL byte';
  if (fault) throw new PodwrightError('invalid-manifest', `The variable ${JSON.stringify(name)} ${fault}`);
}

function createEnvironment(): Environment & { set: (name: string, value: string) => void } {
  const variables = new Map<string, string>();
  let [size, expanded] = [0, 0];
  const lookUp = (name: string): string | undefined => {
    expanded += variables.get(name)?.length ?? 0;
    if (expanded <= MAX_CHARACTERS) return variables.get(name);
    throw new PodwrightError('limit-exceeded', `$(${name}) takes the container's expansions past 8 MiB. Use a volume`);
  };
  return {
    variables,
    expand: (text) => expandVariables(text, lookUp),
    set(name, value) {
      size += value.length - (variables.get(name)?.length ?? -(name.length + OVERHEAD));
      if (size > MAX_CHARACTERS) {
        throw new PodwrightError('limit-exceeded', `${name} takes the container's variables past 8 MiB. Use a volume`);
      }
      variables.set(name, value);
    },
  };
}

/** A plugin's step has set the variables whose source it honours. Its own come first in `env`, and shift the rest. */
function withoutHonouredSources(deps: SetupDeps, { pod, container }: ContainerRequest): EnvVar[] {
  const declared = containersOf(pod).find((each) => each.container.name === container.name);
  const honoured = new Set(
    declared?.container.env?.filter(({ valueFrom }, index) =>
      Object.keys(valueFrom ?? {}).some((source) =>
        deps.isHonoured(pod, [...declared.path, 'env', index, 'valueFrom', source]),
      ),
    ),
  );
  return (container.env ?? []).filter((variable) => !honoured.has(variable));
}

async function valueOf(
  deps: SetupDeps,
  request: ContainerRequest,
  { fieldRef, resourceFieldRef, fileKeyRef, configMapKeyRef, secretKeyRef }: NonNullable<EnvVar['valueFrom']>,
  values: ObjectValues | undefined,
): Promise<string | undefined> {
  const { pod, container, podIps } = request;
  if (fieldRef)
    return fieldValue(pod, fieldRef.fieldPath, { nodeName: deps.node.name, hostIps: deps.node.ips, podIps });
  if (resourceFieldRef) {
    const containerName = resourceFieldRef.containerName || container.name;
    return resourceValue(pod, { ...resourceFieldRef, containerName }, deps.allocatable);
  }
  if (fileKeyRef) return readFileKey(deps, request, fileKeyRef);
  const value = values?.get((configMapKeyRef ?? secretKeyRef)!.key);
  return value && textOf(value);
}
