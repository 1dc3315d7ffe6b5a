export type { PodPolicies, PodWorkersOptions } from './options';
export { createPodWorkers, type PodWorkers } from './pool/pod-workers';
export { guardRuntime, type GuardOptions } from './runtime/guard-runtime';
