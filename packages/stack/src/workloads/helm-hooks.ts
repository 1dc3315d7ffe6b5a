import type { ObjectMeta } from '@podwright/contracts';

export interface Hook {
  event: 'pre-install' | 'post-install';
  weight: number;
}

/** Nothing for an ordinary object, and `skipped` for a test or a hook that `helm install` does not run. */
export function hookOf({ annotations = {} }: ObjectMeta): Hook | 'skipped' | undefined {
  const events = annotations['helm.sh/hook']?.split(',').map((event) => event.trim().toLowerCase());
  if (!events) return undefined;
  const event = (['pre-install', 'post-install'] as const).find((each) => events.includes(each));
  return event ? { event, weight: Math.trunc(Number(annotations['helm.sh/hook-weight'])) || 0 } : 'skipped';
}

/** Hooks by weight and then by name, around the rest. */
export function inInstallOrder<T extends { name: string; hook?: Hook }>(workloads: T[]): T[] {
  const hooks = (event: Hook['event']): T[] =>
    workloads
      .filter(({ hook }) => hook?.event === event)
      .sort((a, b) => a.hook!.weight - b.hook!.weight || Number(a.name > b.name) - Number(a.name < b.name));
  return [...hooks('pre-install'), ...workloads.filter(({ hook }) => !hook), ...hooks('post-install')];
}
