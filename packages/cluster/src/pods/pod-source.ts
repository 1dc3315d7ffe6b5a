import { isDeepStrictEqual } from 'node:util';
import type { Pod, PodFeed } from '@podwright/contracts';
import { hasEnded } from '@podwright/pod-model';
import { isMirror } from './mirror';
import type { PodWatcher } from './pod-store';
import { NODE_CONDITIONS } from './status-patch';

export const API_SOURCE = 'api';

/** Passes the watch on to the agent, less mirror pods and the echoes of the agent's own statuses. */
export function feedFromWatch(feed: PodFeed): PodWatcher {
  let fed = new Map<string, Pod>();
  return {
    replace(all) {
      const pods = all.filter((pod) => !isMirror(pod));
      fed = new Map(pods.map((pod) => [pod.metadata.uid, pod]));
      feed.replace(pods);
    },
    put(pod) {
      if (isMirror(pod)) return;
      const before = fed.get(pod.metadata.uid);
      if (!before || !isDeepStrictEqual(inputsOf(before), inputsOf(pod))) {
        fed.set(pod.metadata.uid, pod);
        feed.put(pod);
      }
    },
    remove(pod) {
      if (fed.delete(pod.metadata.uid)) feed.remove(pod);
    },
  };
}

/** What others decide about a pod. Their conditions feed its readiness gates. */
function inputsOf({ metadata: { resourceVersion, ...metadata }, spec, status }: Pod): unknown[] {
  const conditions = status?.conditions?.filter(({ type }) => !NODE_CONDITIONS.includes(type)) ?? [];
  return [metadata, spec, conditions, hasEnded(status)];
}
