import type { V1CertificateSigningRequest } from '@kubernetes/client-node';
import { messageOf, onAbort, PodwrightError, type Cancel } from '@podwright/contracts';
import { createScope, fieldIs, type KubeClient, type Scope, type Wire } from '@podwright/kube-client';
import { createSigningRequest } from '@podwright/x509';
import { isValid, nodeUser, parseKeyPair, type KeyPair } from './key-pair';

const REQUESTS = '/apis/certificates.k8s.io/v1/certificatesigningrequests';
/** A cluster's own approver and signer take well under this. */
const FIRST_WARNING_MS = 5000;
const WARNING_PERIOD_MS = 15 * 60_000;

const SIGNERS = {
  client: { signerName: 'kubernetes.io/kube-apiserver-client-kubelet', usages: ['digital signature', 'client auth'] },
  serving: { signerName: 'kubernetes.io/kubelet-serving', usages: ['digital signature', 'server auth'] },
};

type SigningRequest = Wire<V1CertificateSigningRequest>;
export type CertificateKind = keyof typeof SIGNERS;

export interface Wanted {
  kind: CertificateKind;
  nodeName: string;
  hosts?: string[];
}

/** Asks the cluster to certify a new key, and waits for as long as the request is pending. */
export async function requestCertificate(client: KubeClient, wanted: Wanted, scope: Scope): Promise<KeyPair> {
  const { kind, nodeName, hosts } = wanted;
  const { request, key } = createSigningRequest({
    commonName: nodeUser(nodeName),
    organisations: ['system:nodes'],
    hosts,
  });
  const body: SigningRequest = {
    metadata: { generateName: 'csr-' },
    spec: { ...SIGNERS[kind], request: Buffer.from(request).toString('base64') },
  };
  const created = await client.request<SigningRequest>('POST', REQUESTS, { body, signal: scope.signal });
  const name = created.metadata?.name ?? '';
  scope.log.info(`Asked for a ${kind} certificate`, { request: name });

  const issued = await awaitCertificate(client, { name, kind }, scope);
  try {
    const pair = parseKeyPair(issued, key);
    if (isValid(pair, scope.clock)) return pair;
    throw new Error(`it expired at ${new Date(pair.notAfter).toISOString()}, unless this machine's clock is wrong`);
  } catch (error) {
    throw new PodwrightError('operation-failed', `The answer to the request ${name} is of no use: ${messageOf(error)}`);
  }
}

function awaitCertificate(
  client: KubeClient,
  { name, kind }: { name: string; kind: CertificateKind },
  parent: Scope,
): Promise<string> {
  const waiting = createScope(parent);
  const { clock, log, signal } = waiting;
  let approved = false;
  let cancelWarning: Cancel = clock.after(FIRST_WARNING_MS, warn);

  function warn(): void {
    log.warn(
      approved
        ? `The request ${name} for a ${kind} certificate is approved, and nothing has signed it. Check the controller manager's --cluster-signing-* flags.`
        : `The request ${name} for a ${kind} certificate is not approved yet. Approve it with: kubectl certificate approve ${name}`,
    );
    cancelWarning = clock.after(WARNING_PERIOD_MS, warn);
  }

  return new Promise<string>((resolve, reject) => {
    function onChange(request: SigningRequest | undefined): void {
      const { conditions = [], certificate } = request?.status ?? {};
      const refusal = conditions.find(({ type }) => type === 'Denied' || type === 'Failed');
      approved = conditions.some(({ type }) => type === 'Approved');
      if (!request) reject(new PodwrightError('not-found', `The request ${name} was deleted before it was signed.`));
      else if (refusal) reject(refusalError(name, refusal));
      else if (certificate) resolve(Buffer.from(certificate, 'base64').toString());
    }
    onAbort(signal, () => reject(signal.reason as Error));
    client.reflect<SigningRequest>({
      path: REQUESTS,
      fieldSelector: fieldIs('metadata.name', name),
      signal,
      replace: ([request]) => onChange(request),
      put: onChange,
      remove: () => onChange(undefined),
    });
  }).finally(() => {
    cancelWarning();
    waiting.end();
  });
}

function refusalError(
  name: string,
  { type, reason, message }: { type: string; reason?: string; message?: string },
): Error {
  const why = [reason, message].filter(Boolean).join(': ') || 'no reason was given';
  return new PodwrightError(
    'permission-denied',
    type === 'Denied'
      ? `The request ${name} was denied (${why}). That is final, so another follows: find it with "kubectl get csr", and approve it with "kubectl certificate approve NAME".`
      : `The signer could not sign the request ${name} (${why}).`,
  );
}
