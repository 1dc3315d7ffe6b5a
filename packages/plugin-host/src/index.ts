export { createCheckpointer, type OpenCheckpointer } from './checkpointer';
export { createHosts } from './host';
export { chainPolicies } from './policies';
export { wire, type Wiring } from './wiring';
