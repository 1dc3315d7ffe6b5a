/**
 * V8 sizes its heap for a busy server: one burst of pods grows it by some 40 MiB that an agent has no more use for. These
 * keep the young generation as it starts, and have the old one collected sooner and compacted.
 */
const FRUGAL = ['--semi-space-growth-factor=1', '--optimize-for-size', '--no-parallel-scavenge'];

/** The V8 flags for a node's agent. An operator who gives Node a size for the young generation gets none of them. */
export function heapFlags(execArgv: string[], { NODE_OPTIONS = '' }: NodeJS.ProcessEnv): string[] {
  return [...execArgv, NODE_OPTIONS].some((given) => /semi[-_]space/.test(given)) ? [] : FRUGAL;
}
