export { createProber, type ProberOptions } from './prober';
export { monitor, type Health, type MonitoredProbes, type MonitorOptions } from './standalone/monitor';
export { probe, type ProbeOptions } from './standalone/probe';
export type { ProbeSpec, Target, TargetOptions } from './standalone/target';
export { waitFor, type WaitOptions } from './standalone/wait-for';
export type { TlsOptions } from './wire/dial';
export type { ProbeContext, ProbeHandler, ProbeReason, ProbeResult } from '@podwright/contracts';
