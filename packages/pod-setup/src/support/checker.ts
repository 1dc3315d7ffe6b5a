import type { Capabilities, FieldPath, Problem } from '@podwright/contracts';

export interface SupportOptions {
  capabilities: Capabilities;
  /** Whether the runtime has `images`. Defaults to whether it has mounts. */
  hasImages?: boolean;
  /** Whether the runtime has `exec`. Defaults to true. */
  hasExec?: boolean;
  /** Whether there is a scheduler, and an API server that issues tokens. Defaults to false. */
  hasCluster?: boolean;
  /** Whether pods get a cgroup of their own. Defaults to false. */
  hasPodCgroups?: boolean;
  /** Whether the agent may mount, as root may. Defaults to true. */
  canMount?: boolean;
  /** The kinds of volume that plugins supply. */
  volumeKinds?: readonly string[];
  allowedUnsafeSysctls?: readonly string[];
  /** The fields that plugins' steps honour, as `honouredFields` gives them. Nothing is said of these. */
  honoured?: readonly FieldPath[];
}

export interface Support {
  /** Fields that cannot be honoured. Any of them keeps the pod from starting: on any node, if it `isCertain`. */
  problems: (Problem & { isCertain?: boolean })[];
  /** Fields that have no meaning here, or less than on the kubelet. The pod starts. */
  notices: Problem[];
  /** Fields that probably do not do what their author meant. The pod starts. Absent if there are none. */
  warnings?: Problem[];
}

/** What each check is handed: what there is to work with, and where to report. */
export interface Checker extends Required<Omit<SupportOptions, 'honoured'>> {
  refuse(path: Problem['path'], message: string): void;
  /** Refuses what would fail on any node. */
  fault(path: Problem['path'], message: string): void;
  warn(path: Problem['path'], message: string): void;
  /** Said once, at the first field that it applies to. */
  notice(path: Problem['path'], message: string): void;
}

/** Whether a field asks for anything. Manifests often hold `null`, `{}`, `[]` or `false` where they mean nothing. */
export function isSet(value: unknown): boolean {
  if (typeof value === 'object' && value !== null) return Object.values(value).some(isSet);
  return value !== undefined && value !== null && value !== false && value !== '';
}

export function fieldsSetIn(object: object | undefined): string[] {
  return Object.entries(object ?? {}).flatMap(([field, value]) => (isSet(value) ? [field] : []));
}
