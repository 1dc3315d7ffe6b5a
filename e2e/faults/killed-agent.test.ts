import { afterEach, beforeEach, expect, it } from 'vitest';
import { container, eventually, now, phase, Pod, ready, sidecar, sleep, status, useAgent } from '../kit';
import { allReady, noteTraces, witness } from './faults.test-kit';

const agent = useAgent();
let expectNothingLeft;
beforeEach(async () => void (expectNothingLeft = await noteTraces()));
afterEach(() => expectNothingLeft());

/** Cut off in its last step, containerd kills a process that it may just have begun, and calls that a failed start. */
const wasCutOff = (state) => /failed to start containerd task/.test(state?.terminated?.message);

function expectOneRun(pod, name) {
  const { lastState } = status(pod.current, name);
  expect([undefined, 'StartError']).toContain(lastState.terminated?.reason);
  const isRestarted = pod.current.spec.restartPolicy === 'Always' && wasCutOff(lastState);
  expect(isRestarted ? [1, 2] : [1]).toContain(pod.lines(name).length);
}

it('runs each container once, whenever the agent is killed while pods start', async () => {
  const [jobs, servers] = [[], []];
  const note = (name) => container(name, `echo start >>/t/${name}`);
  async function launch() {
    const [job, server] = await Promise.all([
      Pod.create({ restartPolicy: 'Never', initContainers: [note('init')], containers: [note('work')] }),
      Pod.create({ initContainers: [witness('side', { restartPolicy: 'Always' })], containers: [witness('app')] }),
    ]);
    jobs.push(job);
    servers.push(server);
  }
  const allUp = () =>
    Promise.all([
      allReady(servers),
      ...jobs.map((job) => job.until('ended', (p) => phase('Succeeded')(p) || phase('Failed')(p))),
    ]);

  // The moments are shares of a start that nothing disturbed, so that they fall inside one on any machine.
  await launch();
  const began = now();
  await allReady(servers);
  const took = now() - began;
  for (const share of [0.1, 0.3, 0.5, 0.65, 0.8, 0.95]) {
    await allUp();
    await launch();
    await sleep(took * share);
    await agent.restart();
    await agent.nodeReady();
  }
  await allUp();

  for (const job of jobs) {
    const cutOff = ['init', 'work'].find((name) => wasCutOff(status(job.current, name).state));
    if (cutOff) {
      expect(job.current.status.phase).toBe('Failed');
      expect(job.has(cutOff) ? job.lines(cutOff).length : 0).toBeLessThanOrEqual(1);
      continue;
    }
    job.always('not Failed', (pod) => pod.status.phase !== 'Failed');
    expectOneRun(job, 'init');
    expectOneRun(job, 'work');
  }
  for (const server of servers) {
    const first = server.history.findIndex(({ pod }) => ready(pod));
    server.always('Ready from then on', ready, first);
    await eventually('it has begun', () => server.has('app'));
    expectOneRun(server, 'side');
    expectOneRun(server, 'app');
  }
});

it('keeps the order and the deadline of a stop, at whichever step the agent is killed', async () => {
  // Each step lasts until the test lets it end.
  const step = (name) => `echo ${name} >>/t/steps; until [ -e /t/${name}.end ]; do sleep 0.1; done`;
  const slow = (name) =>
    `trap 'trap "" TERM; ${step(name)}; echo ${name} done >>/t/steps; exit 0' TERM; echo start >>/t/${name}; sleep 9999 & wait`;
  const [orderly, stubborn] = await Promise.all([
    Pod.create({
      terminationGracePeriodSeconds: 120,
      initContainers: [sidecar('side', slow('side'))],
      containers: [
        container('app', slow('app'), { lifecycle: { preStop: { exec: { command: ['sh', '-c', step('hook')] } } } }),
      ],
    }),
    Pod.create({ containers: [container('app', 'trap "" TERM; echo start >>/t/app; sleep 9999 & wait')] }),
  ]);
  await allReady([orderly, stubborn]);
  await eventually('their traps are set', () => orderly.has('app') && orderly.has('side') && stubborn.has('app'));

  await Promise.all([orderly.delete(), stubborn.delete(4)]);
  for (const name of ['hook', 'app', 'side']) {
    await eventually(`it is at ${name}`, () => orderly.lines('steps').includes(name));
    await agent.restart();
    await agent.nodeReady();
    orderly.touch(`${name}.end`);
  }
  await eventually('the last has exited', () => orderly.lines('steps').includes('side done'), 20, 0.01);
  await agent.restart();
  const [{ pod: finished }, { pod: killed }] = await Promise.all([orderly.gone(), stubborn.gone()]);

  // A hook that was cut off runs again, and one that had returned does not.
  expect(orderly.lines('steps').join()).toMatch(/^hook,(hook,)?app,app done,side,side done$/);
  expect([orderly.lines('app'), orderly.lines('side'), stubborn.lines('app')]).toEqual(Array(3).fill(['start']));
  expect([finished, killed].map((pod) => status(pod, 'app').state.terminated.exitCode)).toEqual([0, 137]);
});
