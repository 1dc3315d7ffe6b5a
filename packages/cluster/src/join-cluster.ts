import {
  ACCESS_REVIEWS,
  CLIENT_CERTIFICATE,
  CLUSTER_NODE,
  PodwrightError,
  provide,
  type AccessReviews,
  type ClientCertificate,
  type ClusterNode,
  type EventSink,
  type KubeConfigLike,
  type NodeEvent,
  type ObjectSource,
  type PluginHost,
  type Pod,
  type PodFeed,
} from '@podwright/contracts';
import { createKubeClient, createScope, KUBE_CLIENT, type KubeClient, type Scope } from '@podwright/kube-client';
import { API_SOURCE } from '@podwright/pod-model';
import { createEventSink } from './events/event-sink';
import { KUBELET_VERSION } from './node/initial-node';
import { createNodeUpdater } from './node/node-updater';
import { createObjectSource } from './objects/object-source';
import type { Cluster, ClusterOptions } from './options';
import { feedFromWatch, runnablePods } from './pods/pod-source';
import { createPodStore, keyOf, listPods } from './pods/pod-store';
import { createPublisher, type Publisher } from './pods/publisher';
import { createReviews } from './reviews';

type Options = ClusterOptions<string | KubeConfigLike>;

interface Parts {
  client: KubeClient;
  node: ClusterNode;
  publisher: Publisher;
  events: Required<EventSink>;
  objects: Required<ObjectSource>;
  reviews: AccessReviews;
  /** Registers the Node and feeds its pods. */
  join(feed: PodFeed): void;
  stop(): void;
}

/** Makes the agent a node of the kubeconfig's cluster. It starts whether or not the API server answers. */
export function joinCluster(options: ClusterOptions<string | KubeConfigLike>): Cluster {
  let started: Parts | undefined;
  /** From plugins that start before this one. */
  const earlyEvents: NodeEvent[] = [];
  const parts = (): Parts => {
    if (started) return started;
    throw new PodwrightError(
      'unavailable',
      'The cluster plugin has not started. Name its service in `needs`, or list it before the plugins that use it.',
    );
  };
  const reviews: AccessReviews = {
    reviewToken: async (...args) => parts().reviews.reviewToken(...args),
    reviewAccess: async (...args) => parts().reviews.reviewAccess(...args),
  };
  return {
    name: 'cluster',
    wants: [CLIENT_CERTIFICATE],
    provides: [
      provide(KUBE_CLIENT, () => parts().client),
      provide(CLUSTER_NODE, () => parts().node),
      provide(ACCESS_REVIEWS, () => reviews),
    ],
    async start(host) {
      started = await startParts(host, options);
      for (const event of earlyEvents.splice(0)) started.events.publishNodeEvent(event);
    },
    stop: () => started?.stop(),
    sources: [
      {
        name: API_SOURCE,
        // Sources start last: by then every plugin has made its report, and the Node's first status is complete.
        start: (feed) => parts().join(feed),
        list: (host, signal) => listOnce(host, options, signal),
      },
    ],
    statusSinks: [
      { publish: (...args) => parts().publisher.publish(...args), forget: (pod) => parts().publisher.forget(pod) },
    ],
    eventSinks: [
      {
        publish: (event) => parts().events.publish(event),
        publishNodeEvent: (event) => (started ? started.events.publishNodeEvent(event) : void earlyEvents.push(event)),
      },
    ],
    objects: {
      get: async (...args) => parts().objects.get(...args),
      follow: (...args) => parts().objects.follow(...args),
      services: async (...args) => parts().objects.services(...args),
      token: async (...args) => parts().objects.token(...args),
    },
    ownMembers: ['nodeTraits', 'reviewToken', 'reviewAccess'],
    ...reviews,
    async nodeTraits(freshness) {
      const { metadata, spec } = await parts().node.read(freshness);
      return { labels: metadata.labels ?? {}, taints: spec.taints ?? [] };
    },
  };
}

function connect(
  { kubeconfig, nodeInfo }: Options,
  scope: Scope,
  certificate?: ClientCertificate,
): Promise<KubeClient> {
  const userAgent = `podwright/${nodeInfo?.kubeletVersion ?? KUBELET_VERSION}`;
  return createKubeClient({ kubeconfig, certificate, userAgent }, scope);
}

/** On a connection of its own, since the plugin may not have started, and may never. */
async function listOnce({ node, clock, log }: PluginHost, options: Options, signal: AbortSignal): Promise<Pod[]> {
  const scope = createScope({ clock, log, signal });
  try {
    return runnablePods(await listPods(await connect(options, scope), node.name));
  } finally {
    scope.end();
  }
}

async function startParts(host: PluginHost, options: Options): Promise<Parts> {
  const { pods } = host;
  const scope = createScope(host);
  const client = await connect(options, scope, host.find(CLIENT_CERTIFICATE));
  const store = createPodStore(client, host.node.name);
  const publisher = createPublisher(scope, { store, pods, node: () => updater.node.get()?.metadata });
  const updater = createNodeUpdater(client, scope, { host, options, onRegistered: () => publisher.recheck() });
  return {
    client,
    node: updater.node,
    publisher,
    events: createEventSink(client, scope, options),
    objects: createObjectSource(client, scope, pods),
    reviews: createReviews(client, host.node.name),
    join(feed) {
      updater.start();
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
