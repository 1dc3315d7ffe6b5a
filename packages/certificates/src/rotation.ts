import { messageOf, sleep, type MetricFamily } from '@podwright/contracts';
import type { Scope } from '@podwright/kube-client';
import type { KeyPair } from './key-pair';
import type { CertificateKind } from './signing-request';

const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 32_000;
/** The date may jump, as after a suspend, and something else may renew the certificate. */
const RECHECK_MS = 60_000;

export interface Rotation {
  kind: CertificateKind;
  current(): Promise<KeyPair | undefined>;
  /** Whether the first certificate is asked for at once, however good the current one is. */
  atOnce?: boolean;
  /** With false, a certificate is replaced only once it has expired. */
  early?: boolean;
  request(): Promise<KeyPair>;
  /** If it rejects it is called again with the same pair, so that a full disk costs no further requests. */
  install(pair: KeyPair): Promise<void>;
  onError(): void;
}

/** Gets a certificate if there is none, and a successor for each, until the scope ends. It never rejects. */
export async function rotate(rotation: Rotation, { clock, log, signal }: Scope): Promise<void> {
  const { kind, early = true } = rotation;

  async function untilDue(): Promise<void> {
    // Spread, so that nodes which joined together do not renew together.
    const share = early ? 0.7 + 0.2 * Math.random() : 1;
    for (;;) {
      const pair = await rotation.current();
      const leftMs = pair ? pair.notBefore + share * (pair.notAfter - pair.notBefore) - clock.now() : 0;
      if (leftMs <= 0) return;
      await sleep(clock, Math.min(leftMs, RECHECK_MS), signal);
    }
  }

  /** Tries until it succeeds, with one warning for each new cause. */
  async function persist<T>(what: string, attempt: () => Promise<T>): Promise<T> {
    let cause: string | undefined;
    for (let waitMs = FIRST_RETRY_MS; ; waitMs = Math.min(waitMs * 2, LONGEST_RETRY_MS)) {
      try {
        return await attempt();
      } catch (error) {
        signal.throwIfAborted();
        rotation.onError();
        log[cause === messageOf(error) ? 'debug' : 'warn'](`Cannot ${what}; retrying`, { error: messageOf(error) });
        cause = messageOf(error);
      }
      await sleep(clock, waitMs, signal);
    }
  }

  try {
    for (let atOnce = rotation.atOnce; ; atOnce = false) {
      const pair = await persist(`get a ${kind} certificate`, async () => {
        if (!atOnce) await untilDue();
        return rotation.request();
      });
      await persist(`store the ${kind} certificate`, () => rotation.install(pair));
      log.info(`Using a new ${kind} certificate`, { expires: new Date(pair.notAfter).toISOString() });
      // A signer backdates, so a short certificate may be due as soon as it is issued.
      await sleep(clock, Math.max(FIRST_RETRY_MS, Math.min((pair.notAfter - clock.now()) / 10, RECHECK_MS)), signal);
    }
  } catch {
    // Only the end of the scope gets here.
  }
}

const METRIC_NAMES = {
  client: [
    'kubelet_certificate_manager_client_ttl_seconds',
    'kubelet_certificate_manager_client_expiration_renew_errors',
  ],
  serving: ['kubelet_certificate_manager_server_ttl_seconds', 'kubelet_server_expiration_renew_errors'],
} as const;

export function rotationMetrics(
  kind: CertificateKind,
  { pair, errors, now }: { pair?: KeyPair; errors: number; now: number },
): MetricFamily[] {
  const [ttl, failures] = METRIC_NAMES[kind];
  const value = pair ? Math.trunc((pair.notAfter - now) / 1000) : Infinity;
  return [
    { name: ttl, type: 'gauge', help: `Seconds until the ${kind} certificate expires.`, samples: [{ value }] },
    {
      name: failures,
      type: 'counter',
      help: `Failed attempts to renew the ${kind} certificate.`,
      samples: [{ value: errors }],
    },
  ];
}
