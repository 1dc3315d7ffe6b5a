import type { Backoff, Clock, Log, NodeIdentity, Plugin } from '@podwright/contracts';

export interface AgentOptions {
  plugins: Plugin[];
  /** Defaults to this machine's name, and 127.0.0.1. */
  node?: NodeIdentity;
  clock?: Clock;
  /** Without one, each kind of warning or error is told once, as a warning of the process. */
  log?: Log;
  /** The crash back-off that plugins begin from. Defaults to 10 s, doubling to 5 minutes. */
  backoff?: Partial<Backoff>;
  /** The shortest probe period that a pod may ask for. Defaults to 100 ms. */
  minProbePeriodMs?: number;
  /** The shortest crash back-off that a pod may ask for. Defaults to 1 s. */
  minRestartBackoffMs?: number;
  /** `pod-only` confines probes and hooks to the pod's own addresses. */
  probeHosts?: 'any' | 'pod-only';
  /** How many images are pulled at once. */
  maxParallelImagePulls?: number;
  /** Has adopted containers that have a readiness probe begin unready, as the kubelet did before 1.35. */
  resetReadinessOnRestart?: boolean;
}
