export * from './agent';
export * from './cluster';
export * from './fixture';
export * from './lab';
export * from './pod';
export * from './specs';
export * from './targets';
