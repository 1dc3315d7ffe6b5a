import { contain, type FieldPath, type Plugin, type PodManifest, type PodStep } from '@podwright/contracts';
import { closestName } from '@podwright/pod-model';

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

/** One sentence for each function of the step whose name is close to one that would be called. */
export function misspeltStepMembers(step: PodStep): string[] {
  return Object.entries(step).flatMap(([member, value]) => {
    const meant = typeof value === 'function' && closestName(member, Object.keys(MEMBERS));
    return meant && !(meant in step) ? `A step's "${member}" is never called. Did you mean "${meant}"?` : [];
  });
}

function pathsHonouredBy(step: PodStep, pod: PodManifest): FieldPath[] {
  const paths = step.honours?.(pod) ?? [];
  if (Array.isArray(paths) && paths.every(Array.isArray)) return paths;
  throw new TypeError("honours must return a list of paths, such as [['spec', 'volumes', 0]]");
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
          () => pathsHonouredBy(step, pod),
          (error) => onError(plugin, error),
        ) ?? [],
    ),
  );
}
