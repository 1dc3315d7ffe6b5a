export { PROBE_FLAGS, type ProbeFlag } from './flags-table';
export { runProbeCommand, type ProbeCommandOptions } from './run';
