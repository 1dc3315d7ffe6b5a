export { criRuntime, type CriRuntimeOptions } from './cri-runtime';
