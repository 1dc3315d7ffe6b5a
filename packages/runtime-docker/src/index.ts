export { dockerRuntime } from './docker-runtime';
export { pingDocker } from './engine/handshake';
export type { DockerOptions } from './options';
