import { isDeepStrictEqual } from 'node:util';
import type { Pod, PodFeed } from '@podwright/contracts';
import { API_SOURCE, hasEnded, SOURCE_ANNOTATION } from '@podwright/pod-model';
import { isMirror } from './mirror';
import type { PodWatcher } from './pod-store';
import { NODE_CONDITIONS } from './status-patch';

/** The pods that the agent is to run: a mirror pod only stands for one. */
export function runnablePods(all: Pod[]): Pod[] {
  return all.filter((pod) => !isMirror(pod)).map(withTrueSource);
}

/** Anyone who may create a pod may write the annotation that marks a static one. */
function withTrueSource(pod: Pod): Pod {
  const { annotations } = pod.metadata;
  if (annotations?.[SOURCE_ANNOTATION] === undefined) return pod;
  return { ...pod, metadata: { ...pod.metadata, annotations: { ...annotations, [SOURCE_ANNOTATION]: API_SOURCE } } };
}

/** Passes the watch on to the agent, less mirror pods and the echoes of the agent's own statuses. */
export function feedFromWatch(feed: PodFeed): PodWatcher {
  let fed = new Map<string, Pod>();
  return {
    replace(all) {
      const pods = runnablePods(all);
      fed = new Map(pods.map((pod) => [pod.metadata.uid, pod]));
      feed.replace(pods);
    },
    put(watched) {
      const [pod] = runnablePods([watched]);
      if (!pod) return;
      const before = fed.get(pod.metadata.uid);
      if (!before || !isDeepStrictEqual(inputsOf(before), inputsOf(pod))) {
        fed.set(pod.metadata.uid, pod);
        feed.put(pod);
      }
    },
    remove(pod) {
      if (fed.delete(pod.metadata.uid)) feed.remove(withTrueSource(pod));
    },
  };
}

/** What others decide about a pod. Their conditions feed its readiness gates. */
function inputsOf({ metadata: { resourceVersion, ...metadata }, spec, status }: Pod): unknown[] {
  const conditions = status?.conditions?.filter(({ type }) => !NODE_CONDITIONS.includes(type)) ?? [];
  return [metadata, spec, conditions, hasEnded(status)];
}
