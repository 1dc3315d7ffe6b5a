export { linesOf } from './log-lines';
export { controlSocket, type ControlOptions } from './plugin';
export { makePrivate, socketFolder, userFolder } from './private-folder';
