export { runProbeCommand, type ProbeCommandOptions } from './run';
