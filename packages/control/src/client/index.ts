export type { LogLine } from '../log-lines';
export { socketFolder } from '../private-folder';
export type { PodUsage, SessionOutput } from '../protocol';
export { ask, findPeers, toSessionInput, type Peer } from './client';
