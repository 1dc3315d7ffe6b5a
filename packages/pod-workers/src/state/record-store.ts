import type { Checkpointer, Clock, Pod, PodState } from '@podwright/contracts';
import type { PodRecord, SavedRecord } from './record';
import { restore } from './restore';

/** Reads and writes one pod's record in its checkpoint, and keeps the pod's age. */
export interface RecordStore {
  restored: PodRecord;
  hasCheckpoint: boolean;
  age: () => number;
  /** Resolves once this record is stored. One that has not changed costs no write. */
  save: (record: PodRecord) => Promise<void>;
}

export const savedRecords = (checkpoints: Checkpointer | undefined): PodState<SavedRecord> | undefined =>
  checkpoints?.section<SavedRecord>('pod-workers');

export function createRecordStore(checkpoints: Checkpointer | undefined, clock: Clock, pod: Pod): RecordStore {
  const { uid } = pod.metadata;
  const section = savedRecords(checkpoints);
  const checkpoint = section?.get(uid);
  const { record: restored, age: ageAtFirst } = restore(pod, checkpoint, clock.now());
  const origin = clock.monotonic() - ageAtFirst;
  const age = (): number => clock.monotonic() - origin;
  let last: { record: PodRecord; json: string } | undefined;
  let stored = Promise.resolve();

  return {
    restored,
    hasCheckpoint: checkpoint !== undefined,
    age,
    save(record) {
      if (!section || record === last?.record) return stored;
      const json = JSON.stringify(record);
      if (json !== last?.json) {
        stored = section.set(uid, { ...(JSON.parse(json) as PodRecord), saved: { age: age(), at: clock.now() } });
      }
      last = { record, json };
      return stored;
    },
  };
}
