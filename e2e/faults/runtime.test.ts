import { afterEach, beforeEach, expect, it } from 'vitest';
import { backend, daemon, eventually, exec, Pod, ready, restarts, sleep, status, useAgent } from '../kit';
import { allReady, isNodeReady, noteTraces, watchOver, witness } from './faults.test-kit';

const TIMEOUT_SECONDS = 4;
const runtime = daemon(backend === 'docker' ? 'dockerd' : 'containerd');

useAgent({ config: { nodeStatusUpdateFrequency: '1s' } });
let expectNothingLeft;
beforeEach(async () => void (expectNothingLeft = await noteTraces()));
afterEach(() => expectNothingLeft());

/** While the runtime is away one pod's container crashes, one pod is deleted and one is created. */
async function rideOut({ begin, end, seconds }) {
  const touchy = (kind) => exec(`echo >>/t/${kind} x`, { failureThreshold: 1, timeoutSeconds: TIMEOUT_SECONDS });
  const [probed, crashing, deleted] = await Promise.all([
    Pod.create({
      initContainers: [witness('side', { restartPolicy: 'Always', livenessProbe: touchy('sidecar') })],
      containers: [witness('app', { livenessProbe: touchy('liveness'), readinessProbe: touchy('readiness') })],
    }),
    Pod.create({ containers: [witness('app')] }),
    Pod.create({ containers: [witness('app')] }),
  ]);
  await allReady([probed, crashing, deleted]);
  const expectUntouched = watchOver(probed);

  let created;
  await begin();
  try {
    crashing.touch('app.die');
    await deleted.delete();
    created = await Pod.create({ containers: [witness('app')] });
    await Promise.all([eventually('the node is not Ready', async () => !(await isNodeReady())), sleep(seconds)]);
  } finally {
    end();
  }

  const attempts = probed.lines('liveness').length;
  await Promise.all([
    eventually('the node is Ready again', isNodeReady),
    eventually('probing goes on', () => probed.lines('liveness').length >= attempts + 3),
    crashing.until('restarted', (pod) => ready(pod) && restarts(pod, 'app') === 1),
    deleted.gone(),
    allReady([probed, created]),
  ]);
  expectUntouched();
  expect(status(crashing.current, 'app').lastState.terminated.exitCode).toBe(5);
  await expect.poll(() => [crashing, created].map((pod) => pod.lines('app').length)).toEqual([2, 1]);
}

it('kills nothing over exec probes that a frozen daemon leaves unanswered, and catches up when it thaws', () =>
  rideOut({
    begin: () => runtime.signal('SIGSTOP'),
    end: () => runtime.signal('SIGCONT'),
    seconds: 2 * TIMEOUT_SECONDS,
  }));

// What Docker's containers do then depends on its live restore, which runtime/docker-agent.test.ts tries both ways.
it.runIf(backend === 'cri')('restarts no healthy container when containerd is killed and comes back', () =>
  rideOut({ begin: () => runtime.stop(), end: runtime.start, seconds: 2 }),
);
