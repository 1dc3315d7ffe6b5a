export { container, pod, sidecar } from './builders';
export { createManualClock, seconds, type ManualClock } from './manual-clock';
