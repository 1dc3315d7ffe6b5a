import {
  coalesce,
  messageOf,
  onAbort,
  provide,
  type Mount,
  type Plugin,
  type PluginHost,
  type Pod,
  type PodFeed,
  type PodStep,
} from '@podwright/contracts';
import { formatResolvConf, usesClusterDns } from '@podwright/pod-model';
import type { PlanStore } from '../plan';
import { keyOf, labelOf } from '../resource';
import { pickAddress } from './addresses';
import type { ServiceEntry } from './dns';
import type { Connection } from './helper/client';
import { startHelper, type Helper } from './helper/helper';
import { CONTROL_PORT, DEFAULT_HELPER_IMAGE, isHelperPod } from './helper/pod';
import type { DnsMessage, Forward, HelperNetwork } from './helper/program';
import { LOOPBACK, SERVICE_NETWORK, type ServiceNetwork } from './network';
import { clusterDnsOf, createPodFiles, hidesService, hostsOf } from './pod-files';
import { endpointsOf, hasClusterIp, targetsOf, type Service } from './service';

export interface RelayedServicesOptions {
  /** A folder for the pods' resolver files, which the runtime can mount from. */
  directory: string;
  /** It needs `node` and `ip`. */
  helperImage?: string;
  /** Whether a later plan may bring the first Service, which pods that already run should then find. */
  mayChange?: boolean;
}

/** Services for a runtime whose pods have a network: one helper pod has their addresses, relays, and serves DNS. */
export function relayedServices(plan: PlanStore, options: RelayedServicesOptions): Plugin {
  const image = options.helperImage || DEFAULT_HELPER_IMAGE;
  const files = createPodFiles(options.directory);
  /** A Service that is taken away and comes back has its address again. It is absent if none could be had. */
  const clusterIps = new Map<string, string | undefined>();
  /** The pods that have a `resolv.conf` of ours. */
  const resolving = new Map<string, Pod>();
  let host: PluginHost;
  let feed: PodFeed;
  let helper: Helper | undefined;
  let network: HelperNetwork | undefined;
  let sent: { connection: Connection; forwards?: string } | undefined;

  const endpoints: ServiceNetwork['endpointsOf'] = (service) =>
    endpointsOf(service, host.pods.list(), network?.gateway ?? LOOPBACK);
  const clusterIpOf = (service: Service): string | undefined =>
    hasClusterIp(service) ? clusterIps.get(keyOf(service)) : undefined;
  const entries = (): ServiceEntry[] =>
    plan.get().services.map((service) => ({ service, clusterIp: clusterIpOf(service), endpoints: endpoints(service) }));

  async function answer(query: DnsMessage): Promise<string> {
    const { answerQuery } = await import('./dns');
    const askUpstream = async (message: DnsMessage): Promise<string | undefined> =>
      helper?.connection()?.call('askUpstream', message);
    return answerQuery(query, { entries: entries(), askUpstream });
  }

  async function assignAddress(service: Service, { call, network: { cidr } }: Connection): Promise<void> {
    const key = keyOf(service);
    try {
      await pickAddress(cidr, async (address) => {
        if ([...clusterIps.values()].includes(address)) return false;
        clusterIps.set(key, address);
        return call('addAddress', address);
      });
    } catch (error) {
      clusterIps.set(key, undefined);
      if (!host.signal.aborted) host.log.warn(`Service ${labelOf(service)} has no address: ${messageOf(error)}`);
    }
  }

  function writeResolvConf(pod: Pod, { cidr, searches }: HelperNetwork): Promise<string> {
    const dns = clusterDnsOf(pod, { ip: cidr.split('/')[0]!, searches });
    return files.write(pod.metadata.uid, 'resolv.conf', formatResolvConf(dns));
  }

  /** Brings the helper to the plan and to the pods' readiness. */
  async function apply(): Promise<void> {
    if (!helper && plan.get().services.length === 0) return;
    helper ??= startHelper({ image, host, feed, methods: { answer }, onReconnect: () => void sync() });
    await helper.started;
    const connection = helper.connection();
    if (!connection) return;
    if (sent?.connection !== connection) {
      network = connection.network;
      for (const address of clusterIps.values()) if (address) await connection.call('addAddress', address);
      for (const pod of resolving.values()) await writeResolvConf(pod, network);
      sent = { connection };
    }
    const unassigned = plan.get().services.filter((each) => hasClusterIp(each) && !clusterIps.has(keyOf(each)));
    await Promise.all(unassigned.map((service) => assignAddress(service, connection)));
    const forwards = entries().flatMap(forwardsOf);
    if (JSON.stringify(forwards) === sent.forwards) return;
    await connection.call('setForwards', forwards);
    sent.forwards = JSON.stringify(forwards);
  }

  function warn(error: unknown): void {
    if (helper?.connection() && !host.signal.aborted) host.log.warn(`Services: ${messageOf(error)}`);
  }

  const sync = coalesce(() => apply().catch(warn));

  // The files are mounted into containers, and not given to the sandbox, so that sandboxes are made while the helper starts.
  const step: PodStep = {
    async prepare({ pod, reportWaiting, signal }) {
      if (isHelperPod(pod.metadata) || !helper || network) return;
      const pulls = await helper.mustPull;
      if (pulls) reportWaiting(`Waiting for the helper that serves Services, whose image ${image} is being pulled`);
      // Every container waits for the helper, so its sandbox is made before theirs.
      const awaited = pulls ? helper.started : helper.sandboxed;
      await Promise.race([awaited, new Promise<void>((resolve) => onAbort(signal, resolve))]);
    },
    async adjustContainer({ pod, container, sandbox }) {
      if (isHelperPod(pod.metadata)) return undefined;
      await sync();
      if (!usesClusterDns(pod)) return undefined;
      const { uid } = pod.metadata;
      const paths: Record<string, string> = {};
      if (network) {
        paths['/etc/resolv.conf'] = await writeResolvConf(pod, network);
        if (hidesService(pod, plan.get().services)) paths['/etc/hosts'] = await files.write(uid, 'hosts', hostsOf(pod));
      } else if (options.mayChange && sandbox.dns) {
        paths['/etc/resolv.conf'] = await files.write(uid, 'resolv.conf', formatResolvConf(sandbox.dns));
      }
      if (paths['/etc/resolv.conf']) resolving.set(uid, pod);
      const readOnly = container.securityContext?.readOnlyRootFilesystem ?? false;
      const mounts = Object.entries(paths)
        .filter(([path]) => !container.volumeMounts?.some(({ mountPath }) => mountPath === path))
        .map(([containerPath, hostPath]): Mount => ({ containerPath, hostPath, readOnly }));
      return { mounts };
    },
    release(uid) {
      resolving.delete(uid);
      return files.remove(uid);
    },
  };

  const provided: ServiceNetwork = {
    endpointsOf: endpoints,
    transport: () => (helper?.isRelayed() ? helper.connection()?.transport : undefined),
    async servicesFor(pod) {
      if (isHelperPod(pod.metadata)) return [];
      await sync();
      return plan.get().services.map((service) => ({
        metadata: { namespace: service.namespace, name: service.name },
        spec: { clusterIP: clusterIpOf(service), ports: service.ports },
      }));
    },
  };

  return {
    name: 'stack-services',
    provides: [provide(SERVICE_NETWORK, () => provided)],
    steps: [step],
    probePorts: (pod) => (isHelperPod(pod.metadata) ? [CONTROL_PORT] : []),
    start: (given) => void (host = given),
    sources: [
      {
        name: 'run-helper',
        start(given) {
          feed = given;
          feed.replace([]);
          host.pods.follow({ changed: () => void sync(), removed: () => void sync() });
          onAbort(
            host.signal,
            plan.follow(() => void sync()),
          );
          void sync();
        },
      },
    ],
  };
}

/** A port with no target is left out, so that it refuses connections and `nc -z` can wait for it. */
function forwardsOf({ service, clusterIp, endpoints }: ServiceEntry): Forward[] {
  return service.ports.flatMap((each) => {
    const { port, protocol } = each;
    const targets = targetsOf(each, endpoints);
    return clusterIp && targets.length > 0
      ? [{ host: clusterIp, port, protocol, targets, sticky: service.sticky }]
      : [];
  });
}
