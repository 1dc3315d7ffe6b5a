export { dockerRuntime } from './docker-runtime';
export type { DockerOptions } from './options';
