import type { NodeTraits, Pod } from '@podwright/contracts';
import { matchesNodeSelector } from '@podwright/pod-model';

export function selectsNode({ spec }: Pod, name: string, labels: Record<string, string>): boolean {
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return (
    Object.entries(spec.nodeSelector ?? {}).every(([key, value]) => labels[key] === value) &&
    (!terms || matchesNodeSelector(terms, name, labels))
  );
}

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
