import { execFileSync } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { container, pod } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { base64, startSetup } from '../setup.test-kit';

const withApp = (fields, spec = {}, metadata = {}) =>
  pod({ containers: [container('app', fields)], ...spec }, metadata);
const service = (name, clusterIP, ports, namespace = 'default') => ({
  metadata: { name, namespace },
  spec: { clusterIP, ports },
});

it('applies envFrom, then env, and expands only literal values, against what came before', async () => {
  const { objects, configure } = startSetup();
  objects.put('ConfigMap', 'c', { data: { A: 'config', B: 'config', RAW: '$(A)' } });
  objects.put('Secret', 's', { data: { B: base64('secret') } });
  const { env, command, args } = await configure(
    withApp({
      envFrom: [
        { configMapRef: { name: 'c' } },
        { secretRef: { name: 's' } },
        { prefix: 'S_', secretRef: { name: 's' } },
      ],
      env: [
        { name: 'EARLY', value: '$(A) $(LATE) $$(A)' },
        { name: 'A', value: 'own' },
        { name: 'LATE', valueFrom: { configMapKeyRef: { name: 'c', key: 'RAW' } } },
        { name: 'EMPTY' },
        { name: 'SKIPPED', valueFrom: { secretKeyRef: { name: 's', key: 'absent', optional: true } } },
      ],
      command: ['$(A)'],
      args: ['$(LATE)', '$(constructor)'],
    }),
  );
  expect(env).toEqual({
    A: 'own',
    B: 'secret',
    S_B: 'secret',
    RAW: '$(A)',
    EARLY: 'config $(LATE) $(A)',
    LATE: '$(A)',
    EMPTY: '',
  });
  expect([command, args]).toEqual([['own'], ['$(A)', '$(constructor)']]);
});

it.each([
  [{ fieldRef: { fieldPath: 'metadata.name' } }, 'web'],
  [{ fieldRef: { fieldPath: "metadata.labels['a.b/c']" } }, 'label'],
  [{ fieldRef: { fieldPath: "metadata.annotations['toString']" } }, ''],
  [{ fieldRef: { fieldPath: 'spec.nodeName' } }, 'node-1'],
  [{ fieldRef: { fieldPath: 'status.hostIP' } }, '192.0.2.1'],
  [{ fieldRef: { fieldPath: 'status.podIPs' } }, '10.0.0.7,fd00::7'],
  [{ resourceFieldRef: { resource: 'requests.cpu' } }, '1'],
  [{ resourceFieldRef: { resource: 'requests.cpu', divisor: '1m' } }, '250'],
  [{ resourceFieldRef: { resource: 'limits.cpu', divisor: '0' } }, '4'],
  [{ resourceFieldRef: { resource: 'limits.memory', divisor: '1Mi' } }, '64'],
])('gives %j', async (valueFrom, value) => {
  const resources = { requests: { cpu: '250m' }, limits: { memory: '64Mi' } };
  const web = withApp({ env: [{ name: 'X', valueFrom }], resources }, {}, { labels: { 'a.b/c': 'label' } });
  const { env } = await startSetup({ allocatable: { cpu: '3500m' } }).configure(web, {
    podIps: ['fd00::7', '10.0.0.7'],
  });
  expect(env.X).toBe(value);
});

it.each([
  [{ secretKeyRef: { name: 'absent', key: 'k' } }, 'secret "absent" not found'],
  [{ secretKeyRef: { name: 's', key: 'absent' } }, "couldn't find key absent in Secret default/s"],
  [{ secretKeyRef: { name: 's', key: 'binary' } }, 'The variable "X" cannot hold a NUL byte'],
  [{ fieldRef: { fieldPath: 'spec.nope' } }, expect.stringContaining('Unknown fieldPath "spec.nope"')],
])('says why it cannot give %j', async (valueFrom, message) => {
  const { objects, configure } = startSetup();
  objects.put('Secret', 's', { data: { binary: base64('hush\0') } });
  await expect(configure(withApp({ env: [{ name: 'X', valueFrom }] }))).rejects.toMatchObject({ message });
});

it('refuses variables that double each other without end', async () => {
  const env = [{ name: 'A', value: 'x' }, ...Array(60).fill({ name: 'A', value: '$(A)$(A)' })];
  await expect(startSetup().configure(withApp({ env }))).rejects.toMatchObject({ code: 'limit-exceeded' });
});

it('refuses one ConfigMap under so many prefixes that no process could start', async () => {
  const { objects, configure } = startSetup();
  objects.put('ConfigMap', 'c', { data: { A: 'x'.repeat(2 ** 20) } });
  const under = (prefixOf) =>
    withApp({ envFrom: Array.from({ length: 20 }, (_, n) => ({ prefix: prefixOf(n), configMapRef: { name: 'c' } })) });
  await expect(configure(under((n) => `P${n}`))).rejects.toMatchObject({ code: 'limit-exceeded' });
  expect(Object.keys((await configure(under(() => 'SAME_'))).env)).toEqual(['SAME_A']);
});

describe('fileKeyRef', () => {
  /** The variable's value, once an init container has left these files in the volume. */
  async function valueFrom(reference, leave) {
    const env = [{ name: 'X', valueFrom: { fileKeyRef: { volumeName: 'v', path: 'vars', key: 'A', ...reference } } }];
    const init = container('init', { volumeMounts: [{ name: 'v', mountPath: '/v' }] });
    const web = withApp({ env }, { initContainers: [init], volumes: [{ name: 'v', emptyDir: {} }] });
    const { mounted, configure } = startSetup();
    const file = join(await mounted(web, '/v', { name: 'init' }), 'vars');
    if (typeof leave === 'string') writeFileSync(file, leave);
    else leave?.(file);
    return (await configure(web)).env.X;
  }

  it.each([
    ['# A=no\nB=1\nA=b=c $(B)\nA=later', 'b=c $(B)'],
    ["B='x\nA=no'\nA='two\nlines' # note", 'two\nlines'],
    ['\ufeffA=saved on Windows\r\n', 'saved on Windows'],
    ['A=', ''],
  ])('reads %j', async (text, value) => {
    expect(await valueFrom({}, text)).toBe(value);
  });

  it.each([undefined, 'B=1'])('needs the key, unless it is optional: %j', async (text) => {
    await expect(valueFrom({}, text)).rejects.toMatchObject({ code: 'not-found' });
    expect(await valueFrom({ optional: true }, text)).toBeUndefined();
  });

  it.each([
    ['a link out of the volume', (file) => symlinkSync('/etc/os-release', file), 'unsafe-path'],
    ['a FIFO', (file) => execFileSync('mkfifo', [file]), 'limit-exceeded'],
    ['a large file', 'A='.padEnd(300_000, 'x'), 'limit-exceeded'],
  ])('does not read %s', async (_, leave, code) => {
    await expect(valueFrom({ optional: true }, leave)).rejects.toMatchObject({ code });
  });
});

it('gives Service variables where the pod has not taken the name', async () => {
  const { objects, configure } = startSetup();
  objects.serviceList = [
    service('my-db', 'fd00::9', [
      { name: 'sql-a', port: 5432 },
      { port: 53, protocol: 'UDP' },
    ]),
    service('headless', 'None', [{ port: 1 }]),
    service('far', '10.96.0.3', [{ port: 1 }], 'other'),
  ];
  const { env } = await configure(
    withApp({ env: [{ name: 'MY_DB_SERVICE_PORT', value: 'not $(MY_DB_SERVICE_PORT)' }] }),
  );
  expect(env).toEqual({
    MY_DB_SERVICE_HOST: 'fd00::9',
    MY_DB_SERVICE_PORT: 'not 5432',
    MY_DB_SERVICE_PORT_SQL_A: '5432',
    MY_DB_PORT: 'tcp://[fd00::9]:5432',
    MY_DB_PORT_5432_TCP: 'tcp://[fd00::9]:5432',
    MY_DB_PORT_5432_TCP_PROTO: 'tcp',
    MY_DB_PORT_5432_TCP_PORT: '5432',
    MY_DB_PORT_5432_TCP_ADDR: 'fd00::9',
    MY_DB_PORT_53_UDP: 'udp://[fd00::9]:53',
    MY_DB_PORT_53_UDP_PROTO: 'udp',
    MY_DB_PORT_53_UDP_PORT: '53',
    MY_DB_PORT_53_UDP_ADDR: 'fd00::9',
  });
});

it("gives only the API server's address without service links", async () => {
  const { objects, configure } = startSetup();
  objects.serviceList = [service('kubernetes', '10.96.0.1', []), service('db', '10.96.0.2', [], 'shop')];
  const { env } = await configure(withApp({}, { enableServiceLinks: false }, { namespace: 'shop' }));
  expect(env).toEqual({ KUBERNETES_SERVICE_HOST: '10.96.0.1' });
});

it('lets a static pod, and no other, start without the list of Services', async () => {
  const { objects, configure, clock } = startSetup();
  const staticPod = withApp({}, {}, { annotations: { 'kubernetes.io/config.source': 'file' } });
  objects.services = () => Promise.reject(new Error('no answer'));
  await expect(configure(pod())).rejects.toThrow('no answer');
  expect((await configure(staticPod)).env).toEqual({});
  objects.services = () => new Promise(() => void clock.advance(500));
  expect((await configure(staticPod)).env).toEqual({});
});
