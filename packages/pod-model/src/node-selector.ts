import type { NodeSelectorTerm } from '@podwright/contracts';

type Requirement = NonNullable<NodeSelectorTerm['matchExpressions']>[number];

/** Whether any of the terms selects the node. An empty term selects none. */
export function matchesNodeSelector(
  terms: NodeSelectorTerm[],
  nodeName: string,
  labels: Record<string, string>,
): boolean {
  return terms.some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.length + matchFields.length > 0 &&
      matchExpressions.every((requirement) => satisfies(requirement, labels)) &&
      matchFields.every((requirement) => satisfies(requirement, { 'metadata.name': nodeName })),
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
