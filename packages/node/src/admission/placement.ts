import type { NodeSelectorTerm, Pod } from '@podwright/contracts';

/** What admission needs to know of the Node. */
export interface NodeTraits {
  labels: Record<string, string>;
  taints: { key: string; value?: string; effect: string }[];
}

type Requirement = NonNullable<NodeSelectorTerm['matchExpressions']>[number];

export function selectsNode({ spec }: Pod, name: string, labels: Record<string, string>): boolean {
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const matches = ({ matchExpressions = [], matchFields = [] }: NodeSelectorTerm): boolean =>
    // An empty term selects no node.
    matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every((requirement) => holds(requirement, labels)) &&
    matchFields.every((requirement) => holds(requirement, { 'metadata.name': name }));
  return (
    Object.entries(spec.nodeSelector ?? {}).every(([key, value]) => labels[key] === value) &&
    (terms?.some(matches) ?? true)
  );
}

function holds({ key, operator, values = [] }: Requirement, labels: Record<string, string>): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  const listed = value !== undefined && values.includes(value);
  switch (operator) {
    case 'In':
      return listed;
    case 'NotIn':
      return !listed;
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
      return integer(value) > integer(values[0]);
    case 'Lt':
      return integer(value) < integer(values[0]);
    default:
      return false;
  }
}

const integer = (text: string = ''): number => (/^[+-]?\d+$/.test(text) ? Number(text) : NaN);

/** Only `NoExecute` taints count: the others are the scheduler's. A static pod tolerates all. */
export function toleratesTaints({ metadata, spec }: Pod, taints: NodeTraits['taints']): boolean {
  if (metadata.annotations?.['kubernetes.io/config.source'] === 'file') return true;
  return taints
    .filter(({ effect }) => effect === 'NoExecute')
    .every((taint) =>
      spec.tolerations?.some(
        ({ key, operator, value, effect }) =>
          (!effect || effect === taint.effect) &&
          (!key || key === taint.key) &&
          (operator === 'Exists' || ((operator || 'Equal') === 'Equal' && (value ?? '') === (taint.value ?? ''))),
      ),
    );
}
