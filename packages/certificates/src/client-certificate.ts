import {
  CLIENT_CERTIFICATE,
  messageOf,
  METRICS,
  PodwrightError,
  provide,
  type ClientCertificate,
  type Plugin,
  type PluginHost,
} from '@podwright/contracts';
import { createKubeClient, createScope, readKubeconfig, type KubeconfigFile } from '@podwright/kube-client';
import { stringify } from 'yaml';
import { belongsTo, nodeUser, parseKeyPair, type KeyPair } from './key-pair';
import { rotate, rotationMetrics } from './rotation';
import { requestCertificate } from './signing-request';
import { backUp, certificateStore, writePrivately } from './store';

export interface ClientCertificateOptions {
  /** The path that `joinCluster` is given too. */
  kubeconfig: string;
  /** The kubelet's is `/var/lib/kubelet/pki`. */
  certDirectory: string;
  /** Gets the node a certificate while `kubeconfig` is missing, unreadable or expired. That file is then written. */
  bootstrapKubeconfig?: string;
  /** Replaces the certificate before it expires. */
  rotate?: boolean;
}

/** TLS bootstrap, and rotation of the node's client certificate. Its start never waits for the API server. */
export function clientCertificate(options: ClientCertificateOptions): Plugin {
  let service: ClientCertificate;
  return {
    name: 'client-certificate',
    wants: [METRICS],
    provides: [provide(CLIENT_CERTIFICATE, () => service)],
    async start(host) {
      service = await startManager(options, host);
    },
  };
}

async function startManager(options: ClientCertificateOptions, host: PluginHost): Promise<ClientCertificate> {
  const { kubeconfig, bootstrapKubeconfig } = options;
  const { clock, log, node } = host;
  const store = certificateStore(options.certDirectory, 'client', host);
  const listeners = new Set<() => void>();
  let markReady!: () => void;
  const ready = new Promise<void>((resolve) => (markReady = resolve));
  const isValid = (pair: KeyPair | undefined): pair is KeyPair => pair !== undefined && pair.notAfter > clock.now();

  // As with the kubelet, a rotated certificate goes before the one that the kubeconfig holds or names.
  const stored = options.rotate ? await store.read() : undefined;
  let file = isValid(stored) && belongsTo(node.name, stored) ? store.current : undefined;
  const load = (): Promise<KubeconfigFile> => readKubeconfig(kubeconfig, { certificateFile: file });
  const current = (): Promise<KeyPair | undefined> => load().then(pairOf, () => undefined);
  const service: ClientCertificate = {
    ready: () => ready,
    file: () => file,
    follow(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  };

  /** Its cluster goes into the kubeconfig once the certificate that it has asked for is stored. */
  let bootstrapped: KubeconfigFile | undefined;

  async function readBootstrap(why: string): Promise<KubeconfigFile> {
    const fail = (problem: string): never => {
      throw new PodwrightError('invalid-config', `${why} ${problem}`);
    };
    if (!bootstrapKubeconfig) return fail('Replace it, or give a bootstrap kubeconfig to get another with.');
    return readKubeconfig(bootstrapKubeconfig).catch((error) =>
      fail(`A bootstrap is not possible: ${messageOf(error)}`),
    );
  }

  async function request(): Promise<KeyPair> {
    const pair = await current();
    const why = pair
      ? `The client certificate expired at ${new Date(pair.notAfter).toISOString()}.`
      : 'There is no client certificate.';
    bootstrapped = isValid(pair) ? undefined : await readBootstrap(why);
    const scope = createScope(host);
    // Once it has expired, the request can no longer be watched with it.
    const cancel = isValid(pair)
      ? clock.after(pair.notAfter - clock.now(), () => scope.end(expiredWhilePending()))
      : undefined;
    try {
      const credentials = bootstrapped ? { kubeconfig: bootstrapKubeconfig! } : { kubeconfig, certificate: service };
      const client = await createKubeClient(credentials, scope);
      return await requestCertificate(client, { kind: 'client', nodeName: node.name }, scope);
    } finally {
      cancel?.();
      scope.end();
    }
  }

  async function install(pair: KeyPair): Promise<void> {
    await store.write(pair);
    if (bootstrapped) await writeKubeconfig(kubeconfig, bootstrapped, store.current);
    file = store.current;
    markReady();
    listeners.forEach((listener) => listener());
  }

  const found = await load().catch(async (error: unknown) => {
    if (!bootstrapKubeconfig) throw error;
    const bootstrap = await readBootstrap(messageOf(error));
    if (!file) return undefined;
    await writeKubeconfig(kubeconfig, bootstrap, file);
    return load();
  });
  const first = found && pairOf(found);
  if (found) markReady();
  if (found && (!first || (isValid(first) && !belongsTo(node.name, first)))) {
    if (options.rotate) log.warn(`No certificate is rotated: the kubeconfig has none for ${nodeUser(node.name)}`);
    return service;
  }

  // `kubeadm init` embeds the first certificate, and points the kubeconfig at the store if it finds one there.
  const isEmbedded = options.rotate && !file && isValid(first) && found?.user['client-certificate-data'] !== undefined;
  if (isEmbedded)
    await install(first).catch((error) => log.warn('Cannot store the client certificate', { error: messageOf(error) }));

  let errors = 0;
  const onError = (): number => errors++;
  host.find(METRICS)?.add(async () => rotationMetrics('client', { pair: await current(), errors, now: clock.now() }));
  void rotate(
    { kind: 'client', current, request, install, onError, atOnce: isEmbedded, early: options.rotate ?? false },
    host,
  );
  return service;
}

function pairOf({ cert, key }: KubeconfigFile): KeyPair | undefined {
  return cert && key ? parseKeyPair(cert, key) : undefined;
}

function expiredWhilePending(): Error {
  return new PodwrightError('timeout', 'The client certificate expired before its successor was signed.');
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
