import { contain, type FieldPath, type Plugin, type PodManifest, type PodStep } from '@podwright/contracts';

const MEMBERS: Record<keyof PodStep, true> = {
  honours: true,
  prepare: true,
  adjustSandbox: true,
  adjustContainer: true,
  credentials: true,
  resize: true,
  release: true,
  list: true,
};

function isStep(value: unknown): boolean {
  const members = Object(value) as Record<string, unknown>;
  return Object.keys(MEMBERS).some((name) => typeof members[name] === 'function');
}

/** None if its `steps` is something else: a plugin may be older than that part. */
export function stepsOf({ steps, ownMembers }: Plugin): PodStep[] {
  return Array.isArray(steps) && steps.every(isStep) && !ownMembers?.includes('steps') ? steps : [];
}

/** The fields of the pod that the plugins' steps honour. A step that throws honours none. */
export function honouredFields(
  plugins: Plugin[],
  pod: PodManifest,
  onError: (plugin: Plugin, error: unknown) => void = () => {},
): FieldPath[] {
  return plugins.flatMap((plugin) =>
    stepsOf(plugin).flatMap(
      (step) =>
        contain(
          () => step.honours?.(pod),
          (error) => onError(plugin, error),
        ) ?? [],
    ),
  );
}
