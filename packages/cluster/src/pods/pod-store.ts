import type { Pod, PodRef } from '@podwright/contracts';
import { hasStatus, tolerate } from '../api/api-error';
import type { Api } from '../api/client';
import { createLatest } from '../api/latest';
import type { Patch } from '../api/merge-patch';
import { fieldIs, pathIn } from '../api/paths';
import { slim, startReflector } from '../api/reflector';
import type { Scope } from '../scope';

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

export function createPodStore(api: Api, scope: Scope, nodeName: string): PodStore {
  const latest = createLatest<Pod>();
  let listed = false;
  const pathOf = ({ metadata }: Pod): string => pathIn(metadata.namespace, 'pods', metadata.name);
  const learn = (answer: Pod): Pod => {
    const pod = slim(answer);
    latest.answered(keyOf(pod.metadata), pod);
    return pod;
  };

  return {
    watch(watcher) {
      startReflector<Pod>(api, scope, {
        path: '/api/v1/pods',
        fieldSelector: fieldIs('spec.nodeName', nodeName),
        replace(items, resourceVersion) {
          // The items of a list do not say what they are.
          const pods = items.map((pod) => ({ apiVersion: 'v1', kind: 'Pod', ...pod }));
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
      const found = await api.request<Pod>('GET', pathOf(pod)).catch(tolerate(404));
      if (found?.metadata.uid === pod.metadata.uid) return learn(found);
      latest.lost(keyOf(pod.metadata), pod);
      return undefined;
    },
    create: (body, { namespace }) => api.request<Pod>('POST', pathIn(namespace, 'pods'), { body }).then(learn),
    patchStatus(pod, status, { exactly }) {
      const { uid, resourceVersion } = pod.metadata;
      const body = { metadata: exactly ? { uid, resourceVersion } : { uid }, status };
      return api.request<Pod>('PATCH', `${pathOf(pod)}/status`, { body }).then(learn);
    },
    async delete(pod) {
      const body = { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } };
      try {
        const left = await api.request<Pod>('DELETE', pathOf(pod), { body });
        if (left.metadata.finalizers?.length) return void learn(left);
      } catch (error) {
        if (!hasStatus(error, 404, 409)) throw error;
      }
      latest.lost(keyOf(pod.metadata), pod);
    },
  };
}
