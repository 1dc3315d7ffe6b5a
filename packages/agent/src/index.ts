export { createAgent, type Agent } from './agent';
export type { AgentOptions } from './options';
