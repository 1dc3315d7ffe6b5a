import { PodwrightError, type FieldPath, type ObjectMeta, type Pod } from '@podwright/contracts';

/** A valid Kubernetes object, as `readResources` of `@podwright/manifests` gives it. */
export interface Resource {
  kind: string;
  object: { metadata: ObjectMeta & { namespace: string }; spec?: object };
  /** For a Pod or a workload: its first pod, with the defaults. */
  pod?: Pod;
}

/** Says that a field of a resource is not acted on as a cluster would act on it. */
export type AddFinding = (severity: 'error' | 'warning' | 'note', path: FieldPath, message: string) => void;

export interface Named {
  namespace: string;
  name: string;
}

export const keyOf = ({ namespace, name }: Named): string => `${namespace}/${name}`;

/** The name, with the namespace where it is not `default`. */
export const labelOf = (named: Named): string => (named.namespace === 'default' ? named.name : keyOf(named));

/** Takes `NAME` or `NAMESPACE/NAME`. Where several namespaces have the name, `default` wins. */
export function findNamed<T extends Named>(candidates: T[], wanted: string, noun: string): T {
  const exact = candidates.find((each) => wanted === keyOf(each) || wanted === labelOf(each));
  const matches = exact ? [exact] : candidates.filter(({ name }) => name === wanted);
  if (matches.length === 1) return matches[0]!;
  const message =
    matches.length > 1
      ? `Several namespaces have a ${noun} ${wanted}. Name one of: ${matches.map(keyOf).join(', ')}.`
      : `This run has no ${noun} ${wanted}. It has: ${candidates.map(labelOf).join(', ') || 'none'}.`;
  throw new PodwrightError('invalid-argument', message);
}
