import { readdirSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PodwrightError } from '@podwright/contracts';
import { container, pod } from '@podwright/testing';
import { expect, it, vi } from 'vitest';
import { base64, EVERYTHING, read, soon, startSetup } from '../setup.test-kit';

const envFrom = [{ configMapRef: { name: 'c' } }, { configMapRef: { name: 'absent', optional: true } }];
const web = pod({
  imagePullSecrets: [{ name: 'registry' }],
  containers: [
    container('app', { envFrom }),
    container('vault', { envFrom: [{ secretRef: { name: 's' } }], imagePullPolicy: 'Always' }),
  ],
});
const VARIABLES = { COLOUR: 'teal', KUBERNETES_SERVICE_HOST: '10.96.0.1' };
const AWAY = new PodwrightError('unavailable', 'The API server did not answer');

function start(options = {}) {
  const node = startSetup(options, { runtime: { capabilities: { ...EVERYTHING, outlivesAgent: true } } });
  node.objects.put('ConfigMap', 'c', { data: { COLOUR: 'teal' } });
  node.objects.put('Secret', 's', { data: { WORD: base64('hush') } });
  node.objects.serviceList = [{ metadata: { name: 'kubernetes' }, spec: { clusterIP: '10.96.0.1' } }];
  const folder = join(node.root, 'pods', web.metadata.uid);
  return { ...node, folder, file: join(folder, 'podwright-objects.json') };
}

/** The agent after one that only adopted the pod. Every read of its own ends as `answer` does. */
async function startAfterAdoption(answer) {
  const first = start();
  await first.setup.prepare(web, first.signal);
  await soon(() => expect(Object.keys(JSON.parse(read(first.file)))).toHaveLength(3));
  first.stop();
  const next = start({ rootDirectory: first.root });
  next.objects.get = next.objects.services = answer;
  return next;
}

it('asks for all that a restart needs as soon as it has the pod', async () => {
  const { objects, setup, signal } = start();
  const get = vi.spyOn(objects, 'get');
  await setup.prepare(web, signal);
  expect(get.mock.calls.map(([, name]) => name)).toEqual(['c', 'absent', 's', 'registry']);
});

it('makes a container from the Services and ConfigMaps last read, and keeps no Secret', async () => {
  const { configure, file } = await startAfterAdoption(() => Promise.reject(AWAY));
  expect((await configure(web)).env).toEqual(VARIABLES);
  await expect(configure(web, { name: 'vault' })).rejects.toBe(AWAY);
  expect(read(file)).not.toMatch(new RegExp(`hush|${base64('hush')}`));
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

it('waits only for a moment on a cluster that is silent', async () => {
  const node = await startAfterAdoption(() => new Promise(() => setImmediate(() => node.clock.advance(3000))));
  expect((await node.configure(web)).env).toEqual(VARIABLES);
  await expect(node.configure(web, { name: 'vault' })).rejects.toMatchObject({ code: 'unavailable' });
  await expect(node.setup.pullCredentials(web, 'app', node.signal)).rejects.toMatchObject({ code: 'unavailable' });
});

it('takes a refusal for an answer', async () => {
  const refusal = new PodwrightError('permission-denied', 'not this node');
  const { configure } = await startAfterAdoption(() => Promise.reject(refusal));
  await expect(configure(web)).rejects.toBe(refusal);
});

it.each(['{"Serv', 'null'])('takes the file %j for none', async (text) => {
  const { configure, file } = await startAfterAdoption(() => Promise.reject(AWAY));
  writeFileSync(file, text);
  await expect(configure(web)).rejects.toBe(AWAY);
});

it('prefers what the cluster says, keeps that, and removes it with the pod', async () => {
  const { configure, objects, setup, signal, file, root } = start();
  await configure(web);
  objects.put('ConfigMap', 'c', { data: { COLOUR: 'plum' } });
  expect((await configure(web)).env.COLOUR).toBe('plum');
  await soon(() => expect(read(file)).toContain('plum'));
  await setup.remove(web.metadata.uid, signal);
  expect(readdirSync(join(root, 'pods'))).toEqual([]);
});

it('stores only the keys that variables use', async () => {
  const { configure, objects, file } = start();
  const names = ['a', 'b', 'c'];
  for (const name of names) objects.put('ConfigMap', name, { data: { small: name, large: 'x'.repeat(2 ** 19) } });
  const env = names.map((name) => ({ name, valueFrom: { configMapKeyRef: { name, key: 'small' } } }));
  await configure(pod({ containers: [container('app', { env })] }));
  await soon(() =>
    expect(names.map((name) => JSON.parse(read(file))[`ConfigMap ${name}`].data)).toEqual(
      names.map((small) => ({ small })),
    ),
  );
});

it('does not write the hosts file of an adopted pod again, which on a full disk would leave it empty', async () => {
  const first = start();
  const hosts = await first.mounted(web, '/etc/hosts');
  first.stop();
  utimesSync(hosts, 0, 0);
  await start({ rootDirectory: first.root }).configure(web);
  expect(statSync(hosts).mtimeMs).toBe(0);
});
