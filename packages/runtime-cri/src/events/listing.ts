import { sleep, type ObservedPod } from '@podwright/contracts';
import { listPods } from '../list';
import type { EventSource } from './source';

const PERIOD_MS = 1000;

function fingerprint({ sandboxes, instances }: ObservedPod): string {
  return [...sandboxes, ...instances]
    .map(({ id, state }) => `${id} ${state}`)
    .sort()
    .join();
}

/** For a daemon with no events: lists each second, and tells of the pods that differ. */
export const followByListing: EventSource = async (context, onChange, signal) => {
  let before = new Map<string, string>();
  for (;;) {
    const now = new Map((await listPods(context, { signal })).map((each) => [each.pod.uid, fingerprint(each)]));
    for (const uid of new Set([...before.keys(), ...now.keys()])) {
      if (before.get(uid) !== now.get(uid)) onChange(uid);
    }
    before = now;
    await sleep(context.clock, PERIOD_MS, signal);
  }
};
