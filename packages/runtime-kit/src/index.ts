export { createLogBuffer, type LogBuffer, type LogBufferOptions } from './log-buffer';
export {
  createRuntimeStore,
  type NewContainer,
  type RuntimeStore,
  type RuntimeStoreOptions,
  type StoredContainer,
} from './runtime-store';
