export type { Explanation, ProbeHistory, ProbeRecord, TimelineEntry } from './history/explanation';
export { history, type History } from './history/history';
export { metrics, type Metrics } from './metrics/metrics';
