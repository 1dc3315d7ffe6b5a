export { container, pod, sidecar } from './builders';
export { createManualClock, seconds, type ManualClock } from './manual-clock';
export { runtimeContract, type ContractCheck, type ContractProgram, type RuntimeFixture } from './contract';
export { memoryCheckpoints } from './memory-checkpoints';
export type { MemoryContainer, Program } from './memory-container';
export { memoryRuntime, type MemoryRuntime, type MemoryRuntimeOptions } from './memory-runtime';
export { memorySetup, type MemorySetup } from './memory-setup';
export { testHost, type TestHost, type TestHostOptions } from './test-host';
