import type { Pod } from '@podwright/contracts';
import type { Surroundings } from '../options';
import type { PodRecord, SavedRecord } from '../record/record';
import { restore } from '../record/restore';

/** A worker's tie to the checkpoint, and its pod's own clock. */
export interface Keeper {
  restored: PodRecord;
  hasCheckpoint: boolean;
  age: () => number;
  /** Resolves once this record is stored. One that has not changed costs no write. */
  save: (record: PodRecord) => Promise<void>;
}

export function createKeeper({ checkpoints, clock }: Surroundings, pod: Pod): Keeper {
  const { uid } = pod.metadata;
  const section = checkpoints?.section<SavedRecord>('pod-workers');
  const checkpoint = section?.get(uid);
  const { record: restored, age: ageAtFirst } = restore(pod, checkpoint, clock.now());
  const origin = clock.monotonic() - ageAtFirst;
  const age = (): number => clock.monotonic() - origin;
  let lastJson: string | undefined;
  let stored = Promise.resolve();

  return {
    restored,
    hasCheckpoint: checkpoint !== undefined,
    age,
    save(record) {
      const json = section && JSON.stringify(record);
      if (section && json && json !== lastJson) {
        lastJson = json;
        stored = section.set(uid, { ...(JSON.parse(json) as PodRecord), saved: { age: age(), at: clock.now() } });
      }
      return stored;
    },
  };
}
