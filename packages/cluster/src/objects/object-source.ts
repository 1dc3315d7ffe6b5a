import { onAbort, type ObjectSource, type PodDirectory, type Timestamp } from '@podwright/contracts';
import { pathIn, type KubeClient, type Scope } from '@podwright/kube-client';
import { createServiceIndex } from './services';
import { createSharedWatches } from './shared-watches';

const RESOURCES = { ConfigMap: 'configmaps', Secret: 'secrets' };

export function createObjectSource(client: KubeClient, scope: Scope, pods: PodDirectory): Required<ObjectSource> {
  const watches = createSharedWatches(client);
  const servicesIn = createServiceIndex(client);
  const unfollow = pods.follow({
    changed({ pod, stage }) {
      if (stage === 'finished') watches.release(pod.metadata.uid);
    },
    removed: ({ pod }) => watches.release(pod.metadata.uid),
  });
  onAbort(scope.signal, unfollow);

  return {
    async get(kind, name, { metadata: { namespace, uid } }, signal) {
      try {
        return await watches.acquire(uid, pathIn(namespace, RESOURCES[kind]), name).read(signal);
      } finally {
        if (pods.isGone(uid)) watches.release(uid);
      }
    },
    follow(kind, name, pod, onChange, signal) {
      if (signal.aborted) return;
      // The same callback may follow several objects, each until its own signal.
      const subscriber = (): void => onChange();
      watches.acquire(subscriber, pathIn(pod.metadata.namespace, RESOURCES[kind]), name);
      onAbort(signal, () => watches.release(subscriber));
    },
    services: (pod, signal) => servicesIn(pod.metadata.namespace, signal),
    async token({ audience, expirationSeconds }, { metadata: { namespace, name, uid }, spec }, signal) {
      const path = `${pathIn(namespace, 'serviceaccounts', spec.serviceAccountName || 'default')}/token`;
      const boundObjectRef = { apiVersion: 'v1', kind: 'Pod', name, uid };
      const body = { spec: { audiences: audience ? [audience] : [], expirationSeconds, boundObjectRef } };
      type Granted = { status: { token: string; expirationTimestamp: Timestamp } };
      const { status } = await client.request<Granted>('POST', path, { body, signal });
      return { token: status.token, expiresAt: Date.parse(status.expirationTimestamp) };
    },
  };
}
