import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync } from 'node:fs';
import { totalmem } from 'node:os';
import { describe, expect, it } from 'vitest';
import {
  api,
  CLI,
  condition,
  container,
  eventually,
  IDLE,
  kubectl,
  LAB,
  NODE,
  phase,
  Pod,
  ready,
  useAgent,
} from '../kit';

const MiB = 2 ** 20;
const hold = (size) => `dd if=/dev/zero bs=${size}M count=1 | sleep 9999 &`;
const write = (size) => `dd if=/dev/zero of=/data/file bs=1M count=${size} 2>/dev/null;`;
const onCue = (script) => `(until [ -e /t/grow ]; do sleep 0.2; done; ${script} wait) &`;
const requesting = (memory) => ({ resources: { requests: { memory } } });

async function started(script, fields = {}, spec = {}) {
  const pod = await Pod.create({ containers: [container('app', `${script} ${IDLE}`, fields)], ...spec });
  await pod.until('it is ready', ready);
  return pod;
}

const failure = async (pod) => (await pod.until('it has failed', phase('Failed'))).pod.status;
const rejection = async (fields) => failure(await Pod.create({ containers: [container('app', IDLE, fields)] }));
const isDisrupted = (pod) => condition(pod.current, 'DisruptionTarget')?.status === 'True';

function underPressure(type) {
  const conditions = async () => (await api('GET', `/api/v1/nodes/${NODE}`)).status.conditions;
  return eventually(type, async () => (await conditions()).some((c) => c.type === type && c.status === 'True'));
}

describe('a node whose pods have 600Mi of memory', () => {
  useAgent({
    config: {
      cgroupsPerQOS: true,
      enforceNodeAllocatable: ['pods'],
      systemReserved: { memory: String(totalmem() - 600 * MiB) },
      evictionHard: { 'memory.available': '300Mi' },
    },
  });
  let modest;

  it('evicts the pod that is above its request before the OOM killer does, and says why', async () => {
    let greedy;
    [modest, greedy] = await Promise.all([
      started(hold(20), requesting('100Mi')),
      started(onCue(hold(350)), requesting('5Mi')),
    ]);
    greedy.touch('grow');
    const { reason, message } = await failure(greedy);
    expect([reason, isDisrupted(greedy)]).toEqual(['Evicted', true]);
    expect(message).toMatch(/^The node was low on resource: memory\. Threshold quantity: 300Mi, .* request is 5Mi/);
    expect(execFileSync(process.execPath, [CLI, 'explain', greedy.name]).toString().replace(/\s+/g, ' ')).toMatch(
      /First of 2 pods for hard allocatableMemory\.available: it used \S+Mi with a request of 5Mi/,
    );
    await underPressure('MemoryPressure');
    expect((await rejection()).message).toContain('The node had condition: [MemoryPressure]');
    expect(ready(modest.current)).toBe(true);
  });

  it('preempts for a critical pod, and for no other', async () => {
    expect((await rejection(requesting('250Mi'))).reason).toBe('OutOfmemory');
    await started('', requesting('250Mi'), { priorityClassName: 'system-node-critical' });
    expect([(await failure(modest)).reason, isDisrupted(modest)]).toEqual(['Preempting', true]);
  });
});

describe('a node with a disk of 64Mi', () => {
  const root = mkdtempSync(`${LAB}/small-`);
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=64m', 'small', root]);
  useAgent({ flags: ['--root-dir', root], config: { evictionHard: { 'nodefs.available': '50%' } } });

  it('evicts the pod that is over its sizeLimit and the one that fills the disk, and frees what they held', async () => {
    const writer = (script, emptyDir) =>
      started(
        script,
        { volumeMounts: [{ name: 'data', mountPath: '/data' }] },
        { volumes: [{ name: 'data', emptyDir }] },
      );
    const [calm, over, filler] = await Promise.all([
      writer(write(1), { sizeLimit: '2Mi' }),
      writer(onCue(write(3)), { sizeLimit: '2Mi' }),
      writer(`echo hello; ${onCue(write(40))}`, {}),
    ]);
    for (const pod of [over, filler]) pod.touch('grow');

    expect((await failure(over)).message).toBe('Usage of EmptyDir volume "data" exceeds the limit "2Mi". ');
    expect((await failure(filler)).message).toMatch(/^The node was low on resource: ephemeral-storage\./);
    expect([over, filler].map(isDisrupted)).toEqual([false, true]);
    const volume = `${root}/pods/${filler.current.metadata.uid}/volumes/kubernetes.io~empty-dir/data`;
    await eventually('its volume is gone', () => !existsSync(volume));
    await eventually(
      'its log is gone',
      async () => !(await kubectl('logs', filler.name).catch(() => '')).includes('hello'),
    );

    await underPressure('DiskPressure');
    expect((await rejection(requesting('10Mi'))).message).toContain('The node had condition: [DiskPressure]');
    calm.always('it runs on', (pod) => pod.status.phase !== 'Failed');
    expect((await calm.events()).map(({ message }) => message).join()).not.toContain('sizeLimit');
  });
});
