export { dockerRuntime, type DockerPlugin } from './docker-runtime';
export type { DockerOptions } from './options';
