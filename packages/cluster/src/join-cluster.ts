import { PodwrightError, type EventSink, type ObjectSource, type PluginHost, type PodFeed } from '@podwright/contracts';
import { createApi } from './api/client';
import { openCredentials } from './credentials/credentials';
import { createEventSink } from './events/event-sink';
import { startMembership, type Membership } from './node/membership';
import { KUBELET_VERSION } from './node/node-object';
import { createObjectSource } from './objects/object-source';
import type { Cluster, ClusterOptions } from './options';
import { API_SOURCE, feedFromWatch } from './pods/pod-source';
import { createPodStore, keyOf } from './pods/pod-store';
import { createPublisher, type Publisher } from './pods/publisher';
import { createReviews, type Reviews } from './reviews';
import { createScope } from './scope';

interface Parts {
  membership: Membership;
  publisher: Publisher;
  events: EventSink;
  objects: Required<ObjectSource>;
  reviews: Reviews;
  feedPods(feed: PodFeed): void;
  stop(): void;
}

/** Makes the agent a node of the kubeconfig's cluster. It starts whether or not the API server answers. */
export function joinCluster(options: ClusterOptions): Cluster {
  let started: Parts | undefined;
  const parts = (): Parts => {
    if (started) return started;
    throw new PodwrightError(
      'unavailable',
      'The cluster plugin has not started. List it before the plugins that use it.',
    );
  };
  return {
    name: 'cluster',
    async start(host) {
      started = await startParts(host, options);
    },
    stop: () => started?.stop(),
    sources: [{ name: API_SOURCE, start: (feed) => parts().feedPods(feed) }],
    statusSinks: [
      { publish: (...args) => parts().publisher.publish(...args), forget: (pod) => parts().publisher.forget(pod) },
    ],
    eventSinks: [{ publish: (event) => parts().events.publish(event) }],
    objects: {
      get: async (...args) => parts().objects.get(...args),
      follow: (...args) => parts().objects.follow(...args),
      services: async (...args) => parts().objects.services(...args),
      token: async (...args) => parts().objects.token(...args),
    },
    nodeTraits: async (...args) => parts().membership.traits(...args),
    reviewToken: async (...args) => parts().reviews.reviewToken(...args),
    reviewAccess: async (...args) => parts().reviews.reviewAccess(...args),
  };
}

async function startParts(host: PluginHost, options: ClusterOptions): Promise<Parts> {
  const { node: identity, runtime, pods } = host;
  const scope = createScope(host);
  const userAgent = `podwright/${options.nodeInfo?.kubeletVersion ?? KUBELET_VERSION}`;
  const api = createApi(await openCredentials(options.kubeconfig, scope), scope, userAgent);
  const store = createPodStore(api, scope, identity.name);
  const publisher = createPublisher(scope, { store, pods, node: () => membership.node()?.metadata });
  const membership = startMembership(api, scope, {
    identity,
    runtime,
    options,
    onRegistered: () => publisher.recheck(),
  });
  return {
    membership,
    publisher,
    events: createEventSink(api, scope, options),
    objects: createObjectSource(api, scope, pods),
    reviews: createReviews(api, identity.name),
    feedPods(feed) {
      const agent = feedFromWatch(feed);
      store.watch({
        replace(all) {
          agent.replace(all);
          publisher.recheck();
          for (const pod of all) publisher.recheck(keyOf(pod.metadata));
        },
        put(pod) {
          agent.put(pod);
          publisher.recheck(keyOf(pod.metadata));
        },
        remove(pod) {
          agent.remove(pod);
          publisher.recheck(keyOf(pod.metadata));
        },
      });
    },
    stop: () => scope.end(),
  };
}
