import { isIP } from 'node:net';
import {
  CLUSTER_NODE,
  METRICS,
  provide,
  SERVING_CERTIFICATE,
  type NodeAddress,
  type Plugin,
  type PluginHost,
} from '@podwright/contracts';
import { createScope, KUBE_CLIENT, type Scope } from '@podwright/kube-client';
import type { KeyPair } from './key-pair';
import { rotate, rotationMetrics } from './rotation';
import { requestCertificate } from './signing-request';
import { certificateStore } from './store';

export interface ServingCertificateOptions {
  /** The kubelet's is `/var/lib/kubelet/pki`. */
  certDirectory: string;
}

/** Has the cluster issue the HTTP API's certificate for the Node's addresses, and renews it. */
export function servingCertificate({ certDirectory }: ServingCertificateOptions): Plugin {
  let pair: KeyPair | undefined;
  let errors = 0;

  async function start(host: PluginHost): Promise<void> {
    const store = certificateStore(certDirectory, 'server', host);
    const [client, node] = [host.use(KUBE_CLIENT), host.use(CLUSTER_NODE)];
    let rotating: { hosts: string; end(): void } | undefined;
    pair = await store.read();

    function rotateFor(hosts: string[], scope: Scope): Promise<void> {
      return rotate(
        {
          kind: 'serving',
          atOnce: !hosts.every((each) => (isIP(each) ? pair?.leaf.checkIP(each) : pair?.leaf.checkHost(each))),
          current: async () => pair,
          request: () => requestCertificate(client, { kind: 'serving', nodeName: host.node.name, hosts }, scope),
          // It is served even while it cannot be stored.
          install: (issued) => store.write((pair = issued)),
          onError: () => errors++,
        },
        scope,
      );
    }

    function onNodeChange(): void {
      const hosts = hostsOf(node.get()?.status.addresses ?? []);
      // A cloud's controller may have yet to give the Node an address.
      if (!hosts.some(isIP) || hosts.join() === rotating?.hosts) return;
      rotating?.end();
      const scope = createScope(host);
      rotating = { hosts: hosts.join(), end: () => scope.end() };
      void rotateFor(hosts, scope);
    }

    node.follow(onNodeChange);
    onNodeChange();
    host.find(METRICS)?.add(() => rotationMetrics('serving', { pair, errors, now: host.clock.now() }));
  }

  return {
    name: 'serving-certificate',
    needs: [KUBE_CLIENT, CLUSTER_NODE],
    wants: [METRICS],
    provides: [provide(SERVING_CERTIFICATE, () => ({ current: () => pair }))],
    start,
  };
}

/** Names first, then addresses, as the kubelet has them. */
function hostsOf(addresses: NodeAddress[]): string[] {
  const hosts = [...new Set(addresses.map(({ address }) => address))].filter(Boolean).sort();
  return [...hosts.filter((host) => !isIP(host)), ...hosts.filter(isIP)];
}
