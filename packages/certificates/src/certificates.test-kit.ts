import { createPublicKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { METRICS } from '@podwright/contracts';
import { createManualClock, testHost } from '@podwright/testing';
import { createCertificate } from '@podwright/x509';
import { expect, onTestFinished } from 'vitest';
import { authority } from '../../kube-client/src/api-server.test-kit';
import { until } from '../../kube-client/src/client.test-kit';

export const HOUR_MS = 3_600_000;
export const NODE_USER = 'system:node:edge';
const RESOURCE = 'certificatesigningrequests';
/** A P-256 key is 91 bytes that begin so. */
const KEY_PREFIX = Buffer.from('3059301306072a8648ce3d0201', 'hex');

export const fingerprintOf = (pem) => new X509Certificate(pem).fingerprint256;
export const storedAt = (path) => fingerprintOf(readFileSync(path));

/** A host for the node `edge`, and the cluster's approver and signer, whom the test plays. */
export function setUp(server) {
  const clock = createManualClock(Date.now());
  const host = testHost({ clock, node: { name: 'edge', ips: ['192.0.2.1'] } });
  onTestFinished(host.stop);
  let collect;
  host.provide(METRICS, { add: (given) => ((collect = given), () => {}), format: () => '' });
  const requests = () => server.list(RESOURCE);
  const issue = (options = {}, hours = 100) =>
    createCertificate({
      purpose: 'client',
      commonName: NODE_USER,
      issuer: authority,
      notBefore: Math.min(clock.now(), clock.now() + (hours - 1) * HOUR_MS),
      notAfter: clock.now() + hours * HOUR_MS,
      ...options,
    });
  const answer = ({ metadata }, status) => server.patch(RESOURCE, metadata.name, { status });
  return {
    host,
    clock,
    requests,
    issue,
    answer,
    metrics: async () => Object.fromEntries((await collect()).map(({ name, samples }) => [name, samples[0].value])),
    warnings: () =>
      host.logged
        .filter(({ level }) => level === 'warn')
        .map(({ message, fields }) => `${message} ${fields?.error ?? ''}`),
    /** The nth request, once the node is waiting for it. */
    async pending(count) {
      await until(() => expect([requests().length, server.watching(/signingrequests/)]).toEqual([count, 1]));
      return requests().at(-1);
    },
    sign(request, options = {}, hours?) {
      const text = Buffer.from(request.spec.request, 'base64').toString();
      const bytes = Buffer.from(text.replace(/-----.*-----/g, ''), 'base64');
      const key = bytes.subarray(bytes.indexOf(KEY_PREFIX)).subarray(0, 91);
      const { cert } = issue({ publicKey: createPublicKey({ key, format: 'der', type: 'spki' }), ...options }, hours);
      answer(request, { conditions: [{ type: 'Approved' }], certificate: Buffer.from(cert).toString('base64') });
      return fingerprintOf(cert);
    },
  };
}
