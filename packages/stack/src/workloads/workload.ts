import { isAbsolute, resolve } from 'node:path';
import type { FieldPath, ObjectMeta, Pod, Volume } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import { labelOf, type AddFinding, type Named, type Resource } from '../resource';
import type { Hook } from './helm-hooks';

export interface FailureRule {
  action: 'FailJob' | 'FailIndex' | 'Ignore' | 'Count';
  onExitCodes?: { containerName?: string; operator: 'In' | 'NotIn'; values: number[] };
  onPodConditions?: { type: string; status?: string }[];
}

export interface JobSpec {
  completions?: number;
  parallelism?: number;
  completionMode?: string;
  activeDeadlineSeconds?: number;
  backoffLimit?: number;
  backoffLimitPerIndex?: number;
  maxFailedIndexes?: number;
  podFailurePolicy?: { rules?: FailureRule[] };
  successPolicy?: { rules: { succeededIndexes?: string; succeededCount?: number }[] };
}

/** A Pod, or what makes pods. */
export interface Workload extends Named {
  kind: string;
  /** Its first pod, before a controller's labels and names. */
  template: Pod;
  /** Where the template is within the object. */
  templatePath: FieldPath;
  /** For a Job, the most that run at once. */
  replicas: number;
  statefulSet?: { firstOrdinal: number; ordered: boolean; claimTemplates: string[] };
  /** Set for a CronJob too, which runs once. */
  job?: JobSpec;
  /** Whether its pods can be given host names. */
  podNetwork: boolean;
  hook?: Hook;
}

interface WorkloadSpec extends JobSpec {
  replicas?: number;
  suspend?: boolean;
  jobTemplate?: { spec: WorkloadSpec };
  ordinals?: { start?: number };
  podManagementPolicy?: string;
  volumeClaimTemplates?: { metadata?: Partial<ObjectMeta> }[];
}

interface ReadOptions {
  podNetwork: boolean;
  addFinding: AddFinding;
}

/** As many as a node admits by default. */
const MAX_REPLICAS = 110;

/** Gives nothing for one that runs no pod. */
export function readWorkload({ kind, object, pod }: Resource, options: ReadOptions): Workload | undefined {
  const { podNetwork, addFinding } = options;
  const { namespace, name } = object.metadata;
  const outer = (object.spec ?? {}) as WorkloadSpec;
  const spec = outer.jobTemplate?.spec ?? outer;
  const specPath = outer.jobTemplate ? ['spec', 'jobTemplate', 'spec'] : ['spec'];
  const templatePath = kind === 'Pod' ? [] : [...specPath, 'template'];
  const isJob = kind === 'Job' || kind === 'CronJob';
  const title = `${kind} ${labelOf(object.metadata)}`;

  const wanted = isJob ? Math.min(spec.parallelism ?? 1, spec.completions ?? Infinity) : (spec.replicas ?? 1);
  const suspended = outer.suspend === true || spec.suspend === true;
  if (suspended || (wanted === 0 && spec.completions !== 0)) {
    addFinding('note', [], `${title} ${suspended ? 'is suspended' : 'asks for no pods'}, so it does not run`);
    return undefined;
  }
  const [most, why] = replicaLimit(pod!, { podNetwork, isJob });
  if (wanted > most) {
    const path = [...specPath, isJob ? 'parallelism' : 'replicas'];
    addFinding('note', path, `${title} runs ${most} of ${wanted} pods${isJob ? ' at a time' : ''}, ${why}`);
  }

  const volumes = pod!.spec.volumes?.map((volume, index) =>
    localVolume(volume, (message) => addFinding('error', [...templatePath, 'spec', 'volumes', index], message)),
  );
  const { template, ...job } = spec as WorkloadSpec & { template?: unknown };
  return {
    kind,
    namespace,
    name,
    template: volumes ? { ...pod!, spec: { ...pod!.spec, volumes } } : pod!,
    templatePath,
    replicas: Math.min(wanted, most),
    podNetwork,
    ...(isJob && { job }),
    ...(kind === 'StatefulSet' && {
      statefulSet: {
        firstOrdinal: spec.ordinals?.start ?? 0,
        ordered: spec.podManagementPolicy !== 'Parallel',
        claimTemplates: spec.volumeClaimTemplates?.flatMap(({ metadata }) => metadata?.name ?? []) ?? [],
      },
    }),
  };
}

function replicaLimit(pod: Pod, { podNetwork, isJob }: { podNetwork: boolean; isJob: boolean }): [number, string] {
  const ports = containersOf(pod).flatMap(({ container }) => container.ports ?? []);
  if (ports.some(({ hostPort }) => hostPort)) return [1, 'because only one can have the host port'];
  // A server listens whether or not it lists its ports. A Job that lists none is taken at its word.
  const listens = !isJob || ports.length > 0;
  if (listens && (!podNetwork || pod.spec.hostNetwork)) return [1, "because they would share the host's ports"];
  return [MAX_REPLICAS, 'which is all that one machine takes'];
}

function localVolume(volume: Volume, refuse: (message: string) => void): Volume {
  const { name, hostPath, ephemeral } = volume;
  // A claim that lives as long as its pod.
  if (ephemeral) return { name, emptyDir: {} };
  if (!hostPath || isAbsolute(hostPath.path)) return volume;
  try {
    return { name, hostPath: { ...hostPath, path: resolve(hostPath.path) } };
  } catch {
    refuse('its path is relative to the working folder, which is gone');
    return volume;
  }
}
