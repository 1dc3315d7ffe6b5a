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
import {
  createKubeClient,
  createScope,
  readKubeconfig,
  type KubeClientOptions,
  type KubeconfigFile,
} from '@podwright/kube-client';
import { openClientIdentity, type ClientIdentity } from './client-identity';
import { belongsTo, isValid, nodeUser, parseKeyPair, type KeyPair } from './key-pair';
import { rotate, rotationMetrics } from './rotation';
import { requestCertificate } from './signing-request';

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
  const { clock, log, node } = host;
  const identity = await openClientIdentity(options, host);

  const found = await identity.load().catch(async (error: unknown) => {
    if (!options.bootstrapKubeconfig) throw error;
    const bootstrap = await readBootstrap(options, messageOf(error));
    if (!identity.file()) return undefined;
    // The certificate is there already, and only the kubeconfig is missing.
    await identity.install(undefined, bootstrap);
    return identity.load();
  });
  const pair = found && pairOf(found);
  const valid = pair && isValid(pair, clock) ? pair : undefined;
  if (found && (!pair || (valid && !belongsTo(node.name, valid)))) {
    if (options.rotate) log.warn(`No certificate is rotated: the kubeconfig has none for ${nodeUser(node.name)}`);
    return identity;
  }

  // `kubeadm init` embeds the first certificate, and points the kubeconfig at the store if it finds one there.
  const isEmbedded = Boolean(options.rotate && valid && !identity.file() && found?.user['client-certificate-data']);
  const onStoreError = (error: unknown): void =>
    log.warn('Cannot store the client certificate', { error: messageOf(error) });
  if (isEmbedded) await identity.install(valid).catch(onStoreError);
  startRotation(identity, { ...options, atOnce: isEmbedded }, host);
  return identity;
}

function startRotation(
  identity: ClientIdentity,
  options: ClientCertificateOptions & { atOnce: boolean },
  host: PluginHost,
): void {
  const { kubeconfig, bootstrapKubeconfig = kubeconfig, atOnce, rotate: early = false } = options;
  const { clock, node } = host;
  const current = (): Promise<KeyPair | undefined> => identity.load().then(pairOf, () => undefined);
  /** Set if the last request was made with it. */
  let bootstrap: KubeconfigFile | undefined;
  let errors = 0;

  async function requestWith(credentials: KubeClientOptions, expiresAt?: number): Promise<KeyPair> {
    const scope = createScope(host);
    // A request cannot be watched with a certificate that has expired.
    const giveUp = (): void =>
      scope.end(new PodwrightError('timeout', 'The client certificate expired before its successor was signed.'));
    const cancel = expiresAt === undefined ? undefined : clock.after(expiresAt - clock.now(), giveUp);
    try {
      const client = await createKubeClient(credentials, scope);
      return await requestCertificate(client, { kind: 'client', nodeName: node.name }, scope);
    } finally {
      cancel?.();
      scope.end();
    }
  }

  async function request(): Promise<KeyPair> {
    const pair = await current();
    bootstrap = undefined;
    if (pair && isValid(pair, clock)) return requestWith({ kubeconfig, certificate: identity }, pair.notAfter);
    const why = pair
      ? `The client certificate expired at ${new Date(pair.notAfter).toISOString()}.`
      : 'There is no client certificate.';
    bootstrap = await readBootstrap(options, why);
    return requestWith({ kubeconfig: bootstrapKubeconfig });
  }

  host.find(METRICS)?.add(async () => rotationMetrics('client', { pair: await current(), errors, now: clock.now() }));
  const install = (pair: KeyPair): Promise<void> => identity.install(pair, bootstrap);
  void rotate({ kind: 'client', atOnce, early, current, request, install, onError: () => errors++ }, host);
}

/** `why` says what is wrong with the node's own kubeconfig. */
async function readBootstrap({ bootstrapKubeconfig }: ClientCertificateOptions, why: string): Promise<KubeconfigFile> {
  const fail = (problem: string): never => {
    throw new PodwrightError('invalid-config', `${why} ${problem}`);
  };
  if (!bootstrapKubeconfig) return fail('Replace it, or give a bootstrap kubeconfig to get another with.');
  return readKubeconfig(bootstrapKubeconfig).catch((error) => fail(`A bootstrap is not possible: ${messageOf(error)}`));
}

function pairOf({ cert, key }: KubeconfigFile): KeyPair | undefined {
  return cert && key ? parseKeyPair(cert, key) : undefined;
}
