export { ask, findPeers, toSessionInput, type Peer } from './client';
export { linesOf, type LogLine } from './log-lines';
export { controlSocket, type ControlOptions } from './plugin';
export { makePrivate, socketFolder, userFolder } from './private-folder';
export type { PodUsage, SessionOutput } from './protocol';
