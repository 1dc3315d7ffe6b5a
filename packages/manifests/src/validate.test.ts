import { container, pod, testHost } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { formatFinding, podValidation, validateObject, validatePod } from './index';

const withApp = (fields, spec = {}) => ({
  metadata: { name: 'web' },
  spec: { containers: [{ name: 'app', ...fields }], ...spec },
});

it('takes a pod with no apiVersion, kind or image, with what is undefined or a Date, and changes nothing', () => {
  const given = { ...withApp({ env: undefined }), metadata: { name: 'web', creationTimestamp: new Date(0) } };
  const before = structuredClone(given);
  expect(validatePod(given)).toEqual([]);
  expect(given).toStrictEqual(before);
});

it.each([
  [{ metadata: { name: 'web' }, spec: {} }, 'spec.containers: is required. Add it.'],
  [
    withApp({ env: [{ name: 'V', value: 5 }] }),
    'spec.containers[0].env[0].value: must be text, not a number. Put it in quotes.',
  ],
  [withApp({ args: [true] }), 'spec.containers[0].args[0]: must be text, not a boolean. Put it in quotes.'],
  [
    withApp({ livenesProbe: { tcpSocket: { port: 1 } } }),
    'spec.containers[0].livenesProbe: unknown field. Did you mean livenessProbe?',
  ],
  [withApp({}, { initContainers: [{ name: 'app' }] }), '"app" is a duplicate of spec.containers[0].name.'],
  [withApp({}, { priority: 1n }), 'is not JSON'],
  [undefined, 'must be a Kubernetes object, not null'],
])('names the fault of a pod (%#)', (given, sentence) => {
  expect(validatePod(given).map(formatFinding)).toEqual([expect.stringContaining(sentence)]);
});

it('checks other kinds and Lists by the rules for files, warnings included', () => {
  const probed = withApp({ image: 'a', readinessProbe: { httpGet: { port: 'http' } } });
  const items = [
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a' }, data: { key: '!' } },
    { apiVersion: 'v1', kind: 'Pod', ...withApp({}) },
    { apiVersion: 'v1', kind: 'Pod', ...probed },
  ];
  expect(validateObject({ apiVersion: 'v1', kind: 'List', items })).toMatchObject([
    { severity: 'error', code: 'invalid-value', path: ['items', 0, 'data', 'key'] },
    { severity: 'error', code: 'required', path: ['items', 1, 'spec', 'containers', 0, 'image'] },
    { severity: 'warning', code: 'undeclared-port-name' },
  ]);
});

describe('the plugin', () => {
  const mistyped = pod({ containers: [container('app', { livenesProbe: { tcpSocket: { port: 1 } } })] });
  const fault = { reason: 'InvalidPod', message: expect.stringContaining('Did you mean livenessProbe?') };

  function check(options, given, source = 'own') {
    const host = testHost();
    const rejection = podValidation(options).reject({ pod: given, source, host, admitted: [], signal: host.signal });
    return { rejection, events: host.events, warnings: host.logged.length };
  }
  const passed = { rejection: undefined, events: [], warnings: 0 };

  it('warns, or rejects if asked to', () => {
    expect(check({}, mistyped)).toEqual({ events: [expect.objectContaining(fault)], warnings: 1 });
    expect(check({ reject: true }, mistyped)).toEqual({ ...passed, rejection: fault });
  });

  it("passes a pod with its defaults, an API server's pod, and what it is told to ignore", () => {
    const limited = container('app', {
      image: undefined,
      resources: { limits: { cpu: 1 } },
      ports: [{ containerPort: 80 }],
    });
    expect(check({ reject: true }, pod({ hostNetwork: true, containers: [limited] }))).toEqual(passed);
    expect(check({ reject: true }, mistyped, 'api')).toEqual(passed);
    expect(check({ reject: true, ignore: ({ code }) => code === 'unknown-field' }, mistyped)).toEqual(passed);
  });
});
