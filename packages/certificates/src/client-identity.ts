import type { ClientCertificate, PluginHost } from '@podwright/contracts';
import { readKubeconfig, type KubeconfigFile } from '@podwright/kube-client';
import { stringify } from 'yaml';
import { belongsTo, isValid, type KeyPair } from './key-pair';
import { backUp, certificateStore, writePrivately } from './store';

/** The node's kubeconfig and its stored client certificate, which together say who the node is. */
export interface ClientIdentity extends ClientCertificate {
  /** Rejects with `invalid-config` while there is no kubeconfig that can be used. The first success makes it ready. */
  load(): Promise<KubeconfigFile>;
  /** Puts this pair, or else the stored one, to use. With `bootstrap`, the kubeconfig is written anew, for that one's cluster. */
  install(pair: KeyPair | undefined, bootstrap?: KubeconfigFile): Promise<void>;
}

export async function openClientIdentity(
  { kubeconfig, certDirectory, rotate }: { kubeconfig: string; certDirectory: string; rotate?: boolean },
  host: PluginHost,
): Promise<ClientIdentity> {
  const store = certificateStore(certDirectory, 'client', host);
  const listeners = new Set<() => void>();
  let markReady!: () => void;
  const ready = new Promise<void>((resolve) => (markReady = resolve));

  // As with the kubelet, a rotated certificate goes before the one that the kubeconfig holds or names.
  const stored = rotate ? await store.read() : undefined;
  let file = stored && isValid(stored, host.clock) && belongsTo(host.node.name, stored) ? store.current : undefined;

  return {
    ready: () => ready,
    file: () => file,
    follow(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    async load() {
      const loaded = await readKubeconfig(kubeconfig, { certificateFile: file });
      markReady();
      return loaded;
    },
    async install(pair, bootstrap) {
      if (pair) await store.write(pair);
      if (bootstrap) await writeKubeconfig(kubeconfig, bootstrap, store.current);
      file = store.current;
      markReady();
      listeners.forEach((listener) => listener());
    },
  };
}

/** With the kubelet's names, which kubeadm and people's scripts look for. */
async function writeKubeconfig(path: string, { cluster }: KubeconfigFile, pairFile: string): Promise<void> {
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'default-cluster', cluster }],
    users: [{ name: 'default-auth', user: { 'client-certificate': pairFile, 'client-key': pairFile } }],
    contexts: [
      { name: 'default-context', context: { cluster: 'default-cluster', user: 'default-auth', namespace: 'default' } },
    ],
    'current-context': 'default-context',
  };
  await backUp(path);
  await writePrivately(path, stringify(config, { lineWidth: 0 }));
}
