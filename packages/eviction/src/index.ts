export { imageGc, type ImageGcOptions } from './images/image-gc';
export { preemption } from './preemption';
export { decideEviction } from './pressure/decide';
export type { EvictionDecision, EvictionInput } from './pressure/decision';
export { eviction, type EvictionOptions } from './pressure/eviction';
export { evictionPolicy, type EvictionPolicy, type EvictionSettings } from './pressure/policy';
export { gracefulShutdown, type GracefulShutdownOptions } from './shutdown/graceful-shutdown';
export { decideStorageEvictions, storageLimits } from './storage-limits';
export type { Candidate, Victim } from './victims';
