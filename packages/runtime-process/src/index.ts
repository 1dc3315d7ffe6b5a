export { processRuntime, type ProcessPlugin, type ProcessRuntimeOptions } from './process-runtime';
