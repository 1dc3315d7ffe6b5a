import { PodwrightError, type ContainerRequest, type EnvVar, type ObjectRef } from '@podwright/contracts';
import { expandVariables } from '@podwright/pod-model';
import { fieldValue, resourceValue } from '../downward';
import { readObject, valueOf, type ObjectKind, type ObjectRequest } from '../objects';
import type { Workshop } from '../workshop';
import { servicesFor, serviceVariables } from './service-variables';

export interface Environment {
  variables: Map<string, string>;
  /** Replaces each `$(NAME)`. The result may hold a Secret's value, so it belongs in no message. */
  expand: (text: string) => string;
}

// More than Linux lets a process start with. Without a bound, forty variables that each double the last fill any heap.
const MAX_EXPANDED_CHARACTERS = 8 * 2 ** 20;

export async function environmentOf(workshop: Workshop, request: ContainerRequest): Promise<Environment> {
  const { pod, container, signal } = request;
  const sources = createSources(workshop, request);
  const [services, imported, referenced] = await Promise.all([
    servicesFor(workshop, pod, signal),
    Promise.all((container.envFrom ?? []).map(sources.everyKey)),
    Promise.all((container.env ?? []).map(sources.oneValue)),
  ]);

  const variables = new Map([...serviceVariables(pod, services), ...imported.flat()]);
  let expanded = 0;
  const lookUp = (name: string): string | undefined => {
    expanded += variables.get(name)?.length ?? 0;
    if (expanded <= MAX_EXPANDED_CHARACTERS) return variables.get(name);
    throw new PodwrightError('limit-exceeded', `$(${name}) takes the container's expansions past 8 MiB. Use a volume`);
  };
  const expand = (text: string): string => expandVariables(text, lookUp);
  container.env?.forEach(({ name, value, valueFrom }, index) => {
    const resolved = value || !valueFrom ? expand(value ?? '') : referenced[index];
    if (resolved !== undefined) variables.set(name, resolved);
  });

  // A runtime would refuse these too, but may quote the value as it does.
  for (const [name, value] of variables) {
    const fault = /^$|[=\0]/.test(name) ? 'cannot have this name' : value.includes('\0') && 'cannot hold a NUL byte';
    if (fault) throw new PodwrightError('invalid-manifest', `The variable ${JSON.stringify(name)} ${fault}`);
  }
  return { variables, expand };
}

interface Sources {
  everyKey: (source: {
    prefix?: string;
    configMapRef?: ObjectRef;
    secretRef?: ObjectRef;
  }) => Promise<[string, string][]>;
  oneValue: (variable: EnvVar) => Promise<string | undefined>;
}

function createSources({ objects, node, allocatable }: Workshop, request: ContainerRequest): Sources {
  const { pod, container, podIps, signal } = request;
  const requestFor = (configMap?: ObjectRef, secret?: ObjectRef): ObjectRequest | undefined => {
    const kind: ObjectKind = configMap ? 'ConfigMap' : 'Secret';
    const reference = configMap ?? secret;
    return reference && { ...reference, kind, pod, signal };
  };
  // One read of each object, so that a user name and its password come from the same version.
  const reads = new Map<string, Promise<Map<string, Buffer>>>();
  const read = (wanted: ObjectRequest): Promise<Map<string, Buffer>> => {
    const id = `${wanted.kind}/${wanted.name}/${wanted.optional ?? false}`;
    if (!reads.has(id)) reads.set(id, readObject(objects, wanted));
    return reads.get(id)!;
  };

  return {
    async everyKey({ prefix, configMapRef, secretRef }) {
      const wanted = requestFor(configMapRef, secretRef);
      return wanted ? [...(await read(wanted))].map(([key, value]) => [(prefix ?? '') + key, value.toString()]) : [];
    },
    async oneValue({ valueFrom }) {
      const { fieldRef, resourceFieldRef: resource, configMapKeyRef, secretKeyRef } = valueFrom ?? {};
      if (fieldRef) return fieldValue(pod, fieldRef.fieldPath, { nodeName: node.name, hostIps: node.ips, podIps });
      if (resource) {
        return resourceValue(
          pod,
          { ...resource, containerName: resource.containerName || container.name },
          allocatable,
        );
      }
      const wanted = requestFor(configMapKeyRef, secretKeyRef);
      return wanted && valueOf(await read(wanted), (configMapKeyRef ?? secretKeyRef)!.key, wanted)?.toString();
    },
  };
}
