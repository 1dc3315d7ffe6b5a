import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { afterEach, expect, it } from 'vitest';
import {
  api,
  backend,
  container,
  eventually,
  KUBELET,
  kubectl,
  LAB,
  NAMESPACE,
  NODE,
  Pod,
  PODS,
  ready,
  restarts,
  status,
  uniqueName,
  useAgent,
} from '../kit';

const agent = useAgent();
const files = [];
afterEach(() => files.splice(0).forEach((file) => rmSync(file, { force: true })));

/** A static pod that notes each start and stop, under the word that it was written with. */
function staticPod() {
  const name = uniqueName('static');
  const [file, dir] = [`${LAB}/manifests/${name}.json`, `${LAB}/t/${name}`];
  mkdirSync(dir, { recursive: true });
  files.push(file);
  return {
    mirror: new Pod(`${name}-${NODE}`),
    notes: () => (existsSync(`${dir}/notes`) ? readFileSync(`${dir}/notes`, 'utf8').trim().split('\n') : []),
    remove: () => rmSync(file),
    write(word: string) {
      const script = `trap "sleep 0.5; echo stop ${word} >>/t/notes; exit" TERM; echo start ${word} >>/t/notes; sleep 9999 & wait`;
      const containers = [container('main', script, { volumeMounts: [{ name: 't', mountPath: '/t' }] })];
      const spec = { containers, volumes: [{ name: 't', hostPath: { path: dir } }] };
      const manifest = { apiVersion: 'v1', kind: 'Pod', metadata: { name, labels: { word } }, spec };
      writeFileSync(`${dir}/draft`, JSON.stringify(manifest));
      renameSync(`${dir}/draft`, file);
    },
  };
}

const readyAnew = (before) => (pod) => ready(pod) && pod.metadata.uid !== before.metadata.uid;
const isAbsent = (mirror) =>
  api('GET', `${PODS}/${mirror.name}`).then(
    () => false,
    (error) => /: 404 /.test(error.message),
  );

it('keeps a mirror pod through its deletion, an edit and a restart, and deletes one that is orphaned', async () => {
  const { mirror, notes, write, remove } = staticPod();
  write('one');
  const { pod: first } = await mirror.until('Ready', ready);
  expect(first.metadata.ownerReferences).toMatchObject([{ kind: 'Node', name: NODE, controller: true }]);

  await mirror.delete();
  const { pod: second } = await mirror.until('made again', readyAnew(first));
  expect(status(second, 'main').containerID).toBe(status(first, 'main').containerID);

  await eventually('its trap is set', () => notes().length === 1);
  write('two');
  const { pod: third } = await mirror.until('replaced', readyAnew(second));
  expect(third.metadata.labels.word).toBe('two');
  await eventually('the successor has started', () => notes().length === 3);
  expect(notes()).toEqual(['start one', 'stop one', 'start two']);

  await agent.restart();
  await agent.nodeReady();
  await mirror.stays('the same, and Ready', (pod) => ready(pod) && pod.metadata.uid === third.metadata.uid, 2);

  await agent.stop();
  remove();
  agent.start();
  await eventually('the mirror pod is gone', () => isAbsent(mirror));
  await eventually('its container is stopped', () => notes().at(-1) === 'stop two');
});

it('runs a static pod with no kubeconfig, and mirrors that very pod once it has one', async () => {
  await agent.restart('SIGTERM', { flags: ['--kubeconfig', ''] });
  const { mirror, notes, write, remove } = staticPod();
  write('alone');
  await eventually('it has started', () => notes().length === 1);
  expect(await isAbsent(mirror)).toBe(true);

  await agent.restart('SIGTERM');
  await mirror.until('Ready', ready);
  expect(notes()).toEqual(['start alone']);
  remove();
  await mirror.gone();
});

it.runIf(backend === 'cri')(
  'swaps with the kubelet: Secrets stay mounted, and a static pod is replaced once each way',
  async () => {
    await agent.restart('SIGTERM', { command: KUBELET });
    const name = uniqueName('key');
    await api('POST', `${NAMESPACE}/secrets`, { metadata: { name }, stringData: { word: 'hush' } });
    const { mirror, notes, write, remove } = staticPod();
    write('it');
    const pod = await Pod.create({
      containers: [container('main', undefined, { volumeMounts: [{ name: 's', mountPath: '/s' }] })],
      volumes: [{ name: 's', secret: { secretName: name } }],
    });
    const { containerID } = status((await pod.until('Ready', ready)).pod, 'main');
    const word = () => kubectl('exec', pod.name, '--', 'cat', '/s/word');
    const { pod: theirs } = await mirror.until('Ready', ready, 90);

    await agent.restart('SIGTERM');
    const { pod: ours } = await mirror.until('replaced', readyAnew(theirs));
    await eventually('the successor has started', () => notes().length === 3);
    expect(notes()).toEqual(['start it', 'stop it', 'start it']);
    expect(await word()).toBe('hush');
    await api('PATCH', `${NAMESPACE}/secrets/${name}`, { stringData: { word: 'anew' } });
    await eventually('the kubelet’s mount follows its Secret', async () => (await word()) === 'anew', 15);

    await agent.restart('SIGTERM', { command: KUBELET });
    await mirror.until('replaced again', readyAnew(ours), 90);
    expect(await word()).toBe('anew');
    expect([status(pod.current, 'main').containerID, restarts(pod.current, 'main')]).toEqual([containerID, 0]);

    await agent.stop('SIGTERM');
    remove();
    agent.start();
    await eventually('the mirror pod is gone', () => isAbsent(mirror));
    await eventually('its container is stopped', () => notes().at(-1) === 'stop it');
  },
);
