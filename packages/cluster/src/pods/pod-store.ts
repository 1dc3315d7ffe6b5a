import type { Pod, PodRef } from '@podwright/contracts';
import { fieldIs, hasStatus, pathIn, tolerate, withoutManagedFields, type KubeClient } from '@podwright/kube-client';
import { createLatest } from '../latest';
import type { Patch } from '../merge-patch';

const PODS = '/api/v1/pods';
const boundTo = (nodeName: string): string => fieldIs('spec.nodeName', nodeName);
/** The items of a list do not say what they are. */
const withKind = (pod: Pod): Pod => ({ apiVersion: 'v1', kind: 'Pod', ...pod });

export async function listPods(client: KubeClient, nodeName: string): Promise<Pod[]> {
  const query = new URLSearchParams({ fieldSelector: boundTo(nodeName) }).toString();
  const { items } = await client.request<{ items: Pod[] | null }>('GET', `${PODS}?${query}`);
  return (items ?? []).map(withoutManagedFields).map(withKind);
}

export const keyOf = ({ namespace, name }: Omit<PodRef, 'uid'>): string => `${namespace}/${name}`;

export interface PodWatcher {
  replace(pods: Pod[]): void;
  put(pod: Pod): void;
  remove(pod: Pod): void;
}

/** The pods that the API server has bound to this node. What a write or a read answers is known at once. */
export interface PodStore {
  watch(watcher: PodWatcher): void;
  hasListed(): boolean;
  get(key: string): Pod | undefined;
  /** Resolves to nothing if the pod is gone, or another has its name. */
  refresh(pod: Pod): Promise<Pod | undefined>;
  create(pod: object, ref: PodRef): Promise<Pod>;
  /** With `exactly`, it fails with a conflict unless the pod is still at this version. */
  patchStatus(pod: Pod, status: Patch, options: { exactly: boolean }): Promise<Pod>;
  /** At once, and only this very pod. */
  delete(pod: Pod): Promise<void>;
}

export function createPodStore(client: KubeClient, nodeName: string): PodStore {
  const latest = createLatest<Pod>();
  let listed = false;
  const pathOf = ({ metadata }: Pod): string => pathIn(metadata.namespace, 'pods', metadata.name);
  const remember = (answer: Pod): Pod => {
    const pod = withoutManagedFields(answer);
    latest.answered(keyOf(pod.metadata), pod);
    return pod;
  };

  return {
    watch(watcher) {
      client.reflect<Pod>({
        path: PODS,
        fieldSelector: boundTo(nodeName),
        replace(items, resourceVersion) {
          const pods = items.map(withKind);
          latest.listed(new Map(pods.map((pod) => [keyOf(pod.metadata), pod])), resourceVersion);
          listed = true;
          watcher.replace(pods);
        },
        put(pod) {
          latest.watched(keyOf(pod.metadata), pod, 'put');
          watcher.put(pod);
        },
        remove(pod) {
          latest.watched(keyOf(pod.metadata), pod, 'deleted');
          watcher.remove(pod);
        },
      });
    },
    hasListed: () => listed,
    get: (key) => latest.get(key),
    async refresh(pod) {
      const found = await client.request<Pod>('GET', pathOf(pod)).catch(tolerate(404));
      if (found?.metadata.uid === pod.metadata.uid) return remember(found);
      latest.lost(keyOf(pod.metadata), pod);
      return undefined;
    },
    create: (body, { namespace }) => client.request<Pod>('POST', pathIn(namespace, 'pods'), { body }).then(remember),
    patchStatus(pod, status, { exactly }) {
      const { uid, resourceVersion } = pod.metadata;
      const body = { metadata: exactly ? { uid, resourceVersion } : { uid }, status };
      return client.request<Pod>('PATCH', `${pathOf(pod)}/status`, { body }).then(remember);
    },
    async delete(pod) {
      const body = { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } };
      try {
        const left = await client.request<Pod>('DELETE', pathOf(pod), { body });
        if (left.metadata.finalizers?.length) return void remember(left);
      } catch (error) {
        if (!hasStatus(error, 404, 409)) throw error;
      }
      latest.lost(keyOf(pod.metadata), pod);
    },
  };
}
