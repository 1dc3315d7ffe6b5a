import { expect, it } from 'vitest';
import { amountOf, podAmountOf, qosClassOf } from './resources';

const cpu = (amount, fields) => ({ resources: { requests: { cpu: amount } }, ...fields });
const SIDECAR = { restartPolicy: 'Always' };
const FIXED = { requests: { cpu: '1', memory: '1Gi' }, limits: { cpu: '1000m', memory: '1024Mi' } };

it('rounds up to millicores and bytes, and gives zero for what is not set', () => {
  const resources = { limits: { cpu: '0.0001', memory: '1500m' } };
  expect(['cpu', 'memory', 'other'].map((name) => amountOf(resources, 'limits', name))).toEqual([1, 2, 0]);
});

it.each([
  ['sums containers and sidecars', { initContainers: [cpu(1, SIDECAR)], containers: [cpu(2), cpu(3)] }, 6000],
  ['counts an init container with the sidecars before it', { initContainers: [cpu(1, SIDECAR), cpu(5)] }, 6000],
  ['does not count the sidecars after it', { initContainers: [cpu(5), cpu(1, SIDECAR)] }, 5000],
  ["prefers the pod's own, and adds overhead", { ...cpu(4), containers: [cpu(1)], overhead: { cpu: '100m' } }, 4100],
])('%s', (_, spec, amount) => expect(podAmountOf({ spec }, 'requests', 'cpu')).toBe(amount));

it('makes no limit out of overhead', () => {
  expect(podAmountOf({ spec: { containers: [{}], overhead: { cpu: 1 } } }, 'limits', 'cpu')).toBe(0);
});

it.each([
  ['BestEffort', { containers: [{}, cpu(0)] }],
  ['Burstable', { containers: [cpu(1)] }],
  ['Burstable', { initContainers: [{}], containers: [{ resources: FIXED }] }],
  ['Guaranteed', { containers: [{ resources: FIXED }], ephemeralContainers: [{}] }],
  ['Guaranteed', { resources: FIXED, containers: [{}] }],
])('finds the class %s (%#)', (qosClass, spec) => expect(qosClassOf({ spec })).toBe(qosClass));
