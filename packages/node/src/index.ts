export { nodeAdmission, type NodeAdmissionOptions, type NodeTraits } from './admission/node-admission';
export { osAdmission } from './admission/os-admission';
export { fileCheckpoints } from './checkpoints/file-checkpoints';
export { rootDirLock } from './guards/root-dir-lock';
export { takeoverGuard, type TakeoverGuardOptions } from './guards/takeover-guard';
export { garbageCollection, type GarbageCollectionOptions } from './housekeeping/garbage-collection';
export { logRotation, type LogRotationOptions } from './housekeeping/log-rotation';
export { readMachine, type Machine, type MachineOptions } from './machine/machine';
export { defaultNodeIp } from './machine/node-ip';
