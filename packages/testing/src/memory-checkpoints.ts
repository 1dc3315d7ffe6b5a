import type { CheckpointStore, Plugin, PodCheckpoint } from '@podwright/contracts';

/** Keeps checkpoints as JSON in memory. Hand the same one to the next agent to stand for a restart. */
export function memoryCheckpoints(): Plugin & { checkpoints: CheckpointStore } {
  const stored = new Map<string, string>();
  let nodeState = '{}';
  return {
    name: 'memory-checkpoints',
    checkpoints: {
      load: async () => [...stored.values()].map((json) => JSON.parse(json) as PodCheckpoint),
      async save(checkpoint) {
        stored.set(checkpoint.pod.metadata.uid, JSON.stringify(checkpoint));
      },
      async remove(uid) {
        stored.delete(uid);
      },
      loadNodeState: async () => JSON.parse(nodeState) as Record<string, unknown>,
      async saveNodeState(sections) {
        nodeState = JSON.stringify(sections);
      },
    },
  };
}
