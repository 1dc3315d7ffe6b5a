import { expect, it } from 'vitest';
import { withDefaults } from './defaults';

const manifest = (fields, spec) => ({
  metadata: { name: 'web' },
  spec: { containers: [{ name: 'app', ...fields }], ...spec },
});
const appOf = (...terms) => withDefaults(manifest(...terms)).spec.containers[0];

it('gives a pod an identity that follows from its namespace and name', () => {
  const uidIn = (namespace) => withDefaults({ ...manifest(), metadata: { name: 'web', namespace } }).metadata.uid;
  expect(uidIn(undefined)).toBe(uidIn('default'));
  expect(uidIn('other')).not.toBe(uidIn('default'));
});

it('keeps what is set or unknown, changes no input, and changes nothing the second time', () => {
  const given = manifest({ novel: 1, readinessProbe: { httpGet: { port: 80 } } }, { terminationGracePeriodSeconds: 0 });
  const copy = structuredClone(given);
  const pod = withDefaults(given);
  expect(pod).toMatchObject(copy);
  expect(pod.spec).toMatchObject({ restartPolicy: 'Always', dnsPolicy: 'ClusterFirst' });
  expect([given, withDefaults(pod)]).toEqual([copy, pod]);
});

it.each([
  ['app', 'Always'],
  ['registry.example:5000/app', 'Always'],
  ['app:latest', 'Always'],
  ['app:1', 'IfNotPresent'],
  [`app@sha256:${'a'.repeat(64)}`, 'IfNotPresent'],
])('pulls %s by the policy %s', (image, policy) => expect(appOf({ image }).imagePullPolicy).toBe(policy));

it('takes a zero in a probe as the default', () => {
  expect(appOf({ livenessProbe: { httpGet: { port: 80 }, periodSeconds: 0 } }).livenessProbe).toEqual({
    httpGet: { port: 80, path: '/', scheme: 'HTTP' },
    timeoutSeconds: 1,
    periodSeconds: 10,
    successThreshold: 1,
    failureThreshold: 3,
  });
});

it("requests what is limited, and on the host's network maps each port to itself", () => {
  const resources = { requests: { cpu: 1 }, limits: { cpu: 2, memory: '1Gi' } };
  const app = appOf({ resources, ports: [{ containerPort: 80 }] }, { hostNetwork: true });
  expect(app.resources.requests).toEqual({ cpu: 1, memory: '1Gi' });
  expect(app.ports).toEqual([{ containerPort: 80, hostPort: 80, protocol: 'TCP' }]);
});
