import { afterAll, expect, it } from 'vitest';
import { api, container, eventually, kubectl, NODE, Pod, restarts, useAgent } from '../kit';

// No token lives less than ten minutes. To an agent whose clock is this far ahead, one has 15 s left when it is issued.
const AHEAD_MS = 585_000;
const shiftClock = `const { now } = Date; Date.now = () => now() + ${AHEAD_MS};`;

// A Lease from the future would pass for the next agent's. Hooks run in reverse, so this follows the agent's end.
afterAll(() => kubectl('delete', 'lease', NODE, '-n', 'kube-node-lease'));
useAgent({ env: { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(shiftClock)}` } });

it("renews a running container's service account token, with one that the API server accepts", async () => {
  const source = { serviceAccountToken: { path: 'token', audience: 'vault', expirationSeconds: 600 } };
  const script = 'trap "exit 0" TERM; while sleep 0.5; do echo $(cat /vault/token) >>/t/tokens; done';
  const pod = await Pod.create({
    containers: [container('app', script, { volumeMounts: [{ name: 'vault', mountPath: '/vault' }] })],
    volumes: [{ name: 'vault', projected: { sources: [source] } }],
  });
  const seen = () => [...new Set(pod.lines('tokens'))];
  await eventually('the container has read a second token', () => seen().length > 1, 60);

  const [first, second] = seen();
  const expiryOf = (token) => JSON.parse(Buffer.from(token.split('.')[1], 'base64url').toString()).exp;
  expect(expiryOf(second)).toBeGreaterThan(expiryOf(first));
  const review = { spec: { token: second, audiences: ['vault'] } };
  expect((await api('POST', '/apis/authentication.k8s.io/v1/tokenreviews', review)).status).toMatchObject({
    authenticated: true,
    user: { extra: { 'authentication.kubernetes.io/pod-name': [pod.name] } },
  });
  expect(restarts(pod.current, 'app')).toBe(0);
});
