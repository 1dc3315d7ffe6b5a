import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { container, eventually, notReady, Pod, ready, restarts, sleep, status, target, useAgent } from '../kit';
import { allReady, checkpointOf, noteTraces, uidOf, watchOver, witness } from './faults.test-kit';

const BACK_OFF_SECONDS = 14;
const agent = useAgent();
let up, sick, boot, expectNothingLeft, healthy, unready, excusing, probedAsOne, checks;

beforeAll(async () => {
  expectNothingLeft = await noteTraces();
  [up, sick, boot] = await Promise.all([target(), target({ code: 500 }), target()]);
  const probes = { startupProbe: boot.probe(), readinessProbe: up.probe({ successThreshold: 2 }) };
  const side = (rest) => witness('side', { restartPolicy: 'Always', ...rest });
  const failing = { readinessProbe: sick.probe() };
  const podProbes = {
    'podwright/pod-startup-probe': JSON.stringify(boot.probe()),
    'podwright/pod-readiness-probe': JSON.stringify(probes.readinessProbe),
  };
  [healthy, unready, excusing, probedAsOne] = await Promise.all([
    Pod.create({ initContainers: [side(probes)], containers: [witness('app', probes)] }),
    Pod.create({ initContainers: [side(failing)], containers: [witness('app', failing)] }),
    Pod.create(
      { initContainers: [side(failing)], containers: [witness('app')] },
      { annotations: { 'podwright/readiness-exclude': 'side' } },
    ),
    Pod.create({ containers: [witness('app', failing)] }, { annotations: podProbes }),
  ]);
  await allReady([healthy, excusing, probedAsOne]);
  await unready.until('started', (pod) => status(pod, 'app').started);
  // From here on, a startup probe that ran again would kill.
  boot.code = 500;
  boot.hits.length = 0;
  checks = [healthy, unready, excusing, probedAsOne].map(watchOver);
});

/** Waits until the new agent has been probing for longer than any threshold. */
async function settle() {
  await agent.nodeReady();
  const seen = up.hits.length;
  await eventually('probing goes on', () => up.hits.length >= seen + 9);
}

/** Returns a check that no status of these pods has changed since this call, transition times included. */
function freeze(pods) {
  const marks = pods.map((pod) => pod.history.length - 1);
  return () =>
    pods.forEach((pod, index) => {
      const [first, ...later] = pod.history.slice(marks[index]).map((version) => version.pod.status);
      for (const each of later) expect(each).toEqual(first);
    });
}

it('changes no status, and keeps a back-off to its time, through SIGTERM and SIGKILL', async () => {
  const crashing = await Pod.create(
    {
      initContainers: [container('init', 'echo start >>/t/init')],
      containers: [container('app', 'cut -d" " -f1 /proc/uptime >>/t/starts; exit 1')],
    },
    { annotations: { 'podwright/restart-backoff': JSON.stringify({ initialSeconds: BACK_OFF_SECONDS }) } },
  );
  const isBackingOff = (count) => (pod) =>
    restarts(pod, 'app') === count && status(pod, 'app').state.waiting?.reason === 'CrashLoopBackOff';
  await crashing.until('backing off', isBackingOff(1));
  const from = crashing.history.length - 1;
  const expectUnchanged = freeze([healthy, unready, excusing, probedAsOne]);

  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    await sleep(1);
    await agent.restart(signal);
    await settle();
  }
  const { pod: last } = await crashing.until('backing off again', isBackingOff(2));

  expectUnchanged();
  checks.forEach((check) => check());
  expect(boot.hits).toEqual([]);
  crashing.always('backing off or restarted', (pod) => isBackingOff(1)(pod) || restarts(pod, 'app') === 2, from);
  // A wait that the second agent had begun anew would be at least five seconds longer.
  const [, second, third] = crashing.lines('starts').map(Number);
  expect(third - second).toBeGreaterThanOrEqual(BACK_OFF_SECONDS);
  expect(third - second).toBeLessThan(BACK_OFF_SECONDS + 5);
  expect(status(last, 'app').state.waiting.message).toContain(`back-off ${2 * BACK_OFF_SECONDS}s`);
  expect(crashing.lines('init')).toEqual(['start']);
});

it('reports a missing, a cut-off and a newer checkpoint, keeps the two, and changes nothing', async () => {
  const expectUnchanged = freeze([healthy, unready, excusing, probedAsOne]);
  await agent.stop();
  const textOf = (pod) => readFileSync(checkpointOf(pod), 'utf8');
  const damaged = new Map([
    [unready, textOf(unready).slice(0, 200)],
    [probedAsOne, textOf(probedAsOne).replace(/"format":\d+/, '"format":99')],
  ]);
  rmSync(checkpointOf(healthy));
  for (const [pod, text] of damaged) writeFileSync(checkpointOf(pod), text);
  agent.start();
  await settle();

  const folder = dirname(checkpointOf(healthy));
  const asides = [...damaged.keys()].map(
    (pod) => `${folder}/${readdirSync(folder).find((name) => name.startsWith(`${uidOf(pod)}.json.set-aside`))}`,
  );
  expect(asides.map((file) => readFileSync(file, 'utf8'))).toEqual([...damaged.values()]);
  asides.forEach((file) => rmSync(file));
  expect(agent.log()).toMatch(new RegExp(`no checkpoint.*${healthy.name}`));
  expect(agent.log()).toMatch(new RegExp(`${uidOf(unready)}.*cut off`));
  expect(agent.log()).toMatch(new RegExp(`${uidOf(probedAsOne)}.*format 99`));
  expectUnchanged();
  checks.forEach((check) => check());
  expect(boot.hits).toEqual([]);
  for (const pod of [healthy, ...damaged.keys()]) expect(JSON.parse(textOf(pod)).format).toBe(1);
});

it('has probed containers begin unready under the gate ChangeContainerStatusOnKubeletRestart', async () => {
  await agent.restart('SIGTERM', { config: { featureGates: { ChangeContainerStatusOnKubeletRestart: true } } });
  const { pod } = await healthy.until('not Ready', notReady);
  for (const name of ['side', 'app']) expect(status(pod, name)).toMatchObject({ ready: false, started: true });
  await healthy.until('Ready again', ready);
  expect([healthy.lines('side'), healthy.lines('app'), boot.hits]).toEqual([['start'], ['start'], []]);
});

it('leaves nothing behind after all that', () => expectNothingLeft());
