export { deriveStatus, type DeriveOptions } from './derive-status';
export { createEventRecorder, type EventRecorder, type EventRecorderOptions } from './event-recorder';
export { createNodeReport } from './node-report';
export { createStatusManager, type StatusManager, type StatusManagerOptions } from './status-manager';
