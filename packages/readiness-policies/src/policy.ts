import type { DatabaseProtocol, HttpExpectation, Probe, ProbeKind } from '@podwright/contracts';

export interface ProbeOptions {
  periodMilliseconds?: number;
  timeoutMilliseconds?: number;
  /** For a gRPC probe. */
  mode?: 'Plaintext' | 'TLS';
  /** For an HTTP probe. `HTTP2` is HTTP/2 in cleartext. */
  protocol?: 'HTTP1' | 'HTTP2';
  /** For a TCP probe: the database must be ready, and not only listening. */
  speaks?: DatabaseProtocol;
  /** For an HTTP probe. */
  expect?: Pick<HttpExpectation, 'status' | 'json'> & { body?: string; headers?: Record<string, string> };
  /** Counts a probe that cannot be run as a failure. */
  countErrors?: boolean;
  /** A plugin's handler, in place of the spec's. */
  handler?: { name: string; options?: unknown };
}

export interface RestartBackoff {
  initialSeconds?: number;
  maxSeconds?: number;
}

/** The annotations, typed. */
export interface PodPolicy {
  /** Containers and sidecars that do not count toward `Ready`. */
  exclude?: string[];
  /** Whether a sidecar with no readiness probe counts. */
  sidecars?: 'all' | 'probed-only';
  /** CEL over `ready`, a map from name to bool. */
  expression?: string;
  /** It alone decides `Ready`. */
  readinessProbe?: Probe;
  /** Its failure restarts the regular containers. */
  livenessProbe?: Probe;
  /** Holds the two above back, and keeps the pod unready. */
  startupProbe?: Probe;
  /** `not-ready` withdraws the pod's readiness before anything is stopped. */
  terminating?: 'probe' | 'not-ready';
  /** By container. */
  probeOptions?: Record<string, Partial<Record<ProbeKind, ProbeOptions>>>;
  restartBackoff?: RestartBackoff;
}

export const PREFIX = 'podwright/';

/** The annotation for each field of a `PodPolicy`. */
export const ANNOTATIONS = {
  exclude: 'podwright/readiness-exclude',
  sidecars: 'podwright/readiness-sidecars',
  expression: 'podwright/readiness-expression',
  readinessProbe: 'podwright/pod-readiness-probe',
  livenessProbe: 'podwright/pod-liveness-probe',
  startupProbe: 'podwright/pod-startup-probe',
  terminating: 'podwright/terminating-readiness',
  probeOptions: 'podwright/probe-options',
  restartBackoff: 'podwright/restart-backoff',
} as const satisfies Record<keyof PodPolicy, string>;

export const FIELDS = Object.keys(ANNOTATIONS) as (keyof PodPolicy)[];

/** The fields that say what `Ready` follows. */
export const DECIDING = ['exclude', 'sidecars', 'expression', 'readinessProbe'] as const;

/** For a pod's `metadata.annotations`. */
export function toAnnotations(policy: PodPolicy): Record<string, string> {
  const annotations: Record<string, string> = {};
  for (const field of FIELDS) {
    const value = field === 'exclude' ? policy.exclude?.join(',') || undefined : policy[field];
    if (value !== undefined)
      annotations[ANNOTATIONS[field]] = typeof value === 'string' ? value : JSON.stringify(value);
  }
  return annotations;
}
