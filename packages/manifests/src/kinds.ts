import { closestName } from '@podwright/pod-model';
import { quote, type Field } from './schema/field';

/** Every kind in the API versions that Podwright reads from, so that a typo is not taken for a kind to skip. */
const KINDS: Record<string, string[]> = {
  v1: [
    ...['Pod', 'ConfigMap', 'Secret', 'Service', 'ServiceAccount', 'Namespace', 'Node', 'Endpoints', 'Event'],
    ...['PersistentVolume', 'PersistentVolumeClaim', 'ReplicationController', 'PodTemplate', 'LimitRange'],
    ...['ResourceQuota', 'Binding', 'ComponentStatus'],
  ],
  'apps/v1': ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'ControllerRevision'],
  'batch/v1': ['Job', 'CronJob'],
};
const VERSIONS = new Map(Object.entries(KINDS).flatMap(([version, kinds]) => kinds.map((kind) => [kind, version])));

export const apiVersionOf = (kind: unknown): string | undefined => VERSIONS.get(kind as string);

/** Whether the object is one of the core, apps or batch kinds. It reports one that is meant to be and is not. */
export function isBuiltIn(apiVersion: string, kind: string, field: Field): boolean {
  const expected = VERSIONS.get(kind);
  if (expected === apiVersion) return true;
  // A group with a dot in it is someone else's, and may have a Job or a Service of its own.
  if (/\..*\//.test(apiVersion.slice(0, 300))) return false;
  if (expected) {
    const message = `Kubernetes has no ${kind} in ${quote(apiVersion)}`;
    field.at('apiVersion').error('unknown-kind', message, `Use apiVersion: ${expected}.`);
  } else if (Object.hasOwn(KINDS, apiVersion)) {
    const near = closestName(kind, VERSIONS.keys());
    const fix = near ? `Did you mean ${near}?` : 'Check the kind and its apiVersion.';
    field.at('kind').error('unknown-kind', `${apiVersion} has no kind ${quote(kind)}`, fix);
  }
  return false;
}
