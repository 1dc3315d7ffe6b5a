export { createProber, type ProberOptions } from './prober';
export { monitor, type Health, type MonitoredProbes, type MonitorOptions } from './standalone/monitor';
export { monitorPool, type Pool, type PoolChange, type PoolHealth, type PoolOptions } from './standalone/pool';
export { probe, type ProbeOptions } from './standalone/probe';
export type { AnyTarget, CheckFunction, ProbeSpec, ProbeTiming, Target, TargetOptions } from './standalone/target';
export { waitFor, type WaitOptions, type WaitTimeoutError } from './standalone/wait-for';
export type { TlsOptions } from './wire/dial';
export type { HttpExpectation, ProbeContext, ProbeHandler, ProbeReason, ProbeResult } from '@podwright/contracts';
