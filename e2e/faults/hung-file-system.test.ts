import { expect, it, onTestFinished } from 'vitest';
import {
  api,
  backend,
  condition,
  container,
  eventually,
  kubectl,
  LAB,
  NODE,
  Pod,
  ready,
  restarts,
  status,
  uniqueName,
  useAgent,
} from '../kit';
import { allReady, isNodeReady, QUICK_RESTARTS, ROOT, witness } from './faults.test-kit';
import { mountHung, mounting } from './hung.test-kit';

const agent = useAgent();
const waitsFor = (pattern) => (pod) => pattern.test(status(pod, 'app').state?.waiting?.message ?? '');

it('lets only the pods on a mount that hangs wait, says why, and still ends at SIGTERM', async () => {
  const path = `${LAB}/${uniqueName('hung')}`;
  const repair = mountHung(path);
  onTestFinished(repair);
  const hostPaths = (type) => [1, 2, 3, 4, 5].map((n) => ({ hostPath: { path: `${path}/d${n}`, type } }));
  const [other, typed, untyped, through, linked] = await Promise.all([
    Pod.create({ containers: [witness('app')] }, QUICK_RESTARTS),
    Pod.create(mounting(hostPaths('DirectoryOrCreate'), container('app'))),
    Pod.create(mounting(hostPaths(''), container('app'))),
    Pod.create(
      mounting([{ hostPath: { path: LAB } }], container('app'), { subPath: `${path.slice(LAB.length + 1)}/d1` }),
    ),
    Pod.create({
      ...mounting([{ emptyDir: {} }], container('app'), { subPath: 'link' }),
      initContainers: [
        container('init', `ln -s ${path}/d1 /v/link`, { volumeMounts: [{ name: 'v0', mountPath: '/v' }] }),
      ],
    }),
  ]);
  await Promise.all([
    allReady([other]),
    ...[typed, untyped].map((pod) =>
      pod.until('it says why it waits', waitsFor(new RegExp(`${path}/d1 does not answer`))),
    ),
    through.event('FailedMount', /subPaths of volume "v0" has taken/),
    linked.until('its link is not followed', waitsFor(/may lead out of the volume/)),
  ]);

  other.touch('app.die');
  const fresh = await Pod.create({ containers: [container('app', 'echo hello; trap exit TERM; sleep 9999 & wait')] });
  await Promise.all([other.until('restarted', (pod) => ready(pod) && restarts(pod, 'app') === 1), allReady([fresh])]);
  await expect.poll(() => kubectl('logs', fresh.name), { timeout: 20_000 }).toBe('hello\n');
  expect([await isNodeReady(), ready(through.current)]).toEqual([true, false]);
  await untyped.delete();
  await untyped.gone();

  expect(agent.log()).not.toContain('MaxListenersExceededWarning');
  agent.process.kill('SIGTERM');
  await eventually('the agent has ended', () => !agent.running, 20);
  repair();
  agent.start();
  await allReady([typed, through]);
});

it.runIf(backend === 'cri')("turns the Node NotReady while the agent's own disk hangs", async () => {
  const repair = mountHung(ROOT);
  onTestFinished(repair);
  const message = async () => condition(await api('GET', `/api/v1/nodes/${NODE}`), 'Ready').message;
  await expect.poll(message, { timeout: 60_000, interval: 500 }).toContain(`the disk under ${ROOT} has not answered`);
  repair();
  await eventually('the Node is Ready again', isNodeReady);
});
