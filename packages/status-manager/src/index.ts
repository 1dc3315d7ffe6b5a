export { deriveStatus, type DeriveOptions } from './derive-status';
export { createEventRecorder, type EventRecorder, type EventRecorderOptions } from './event-recorder';
export { createStatusManager, type StatusManager, type StatusManagerOptions } from './status-manager';
