import type { NodeSelectorTerm, NodeTraits, Pod } from '@podwright/contracts';

type Requirement = NonNullable<NodeSelectorTerm['matchExpressions']>[number];

export function selectsNode({ spec }: Pod, name: string, labels: Record<string, string>): boolean {
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const matches = ({ matchExpressions = [], matchFields = [] }: NodeSelectorTerm): boolean =>
    // An empty term selects no node.
    matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every((requirement) => satisfies(requirement, labels)) &&
    matchFields.every((requirement) => satisfies(requirement, { 'metadata.name': name }));
  return (
    Object.entries(spec.nodeSelector ?? {}).every(([key, value]) => labels[key] === value) &&
    (terms?.some(matches) ?? true)
  );
}

function satisfies({ key, operator, values = [] }: Requirement, labels: Record<string, string>): boolean {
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

/** Only `NoExecute` taints count: the others are the scheduler's. */
export function toleratesTaints({ spec }: Pod, taints: NodeTraits['taints']): boolean {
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
