// Measures one node agent from outside, inside the lab, and prints its figures as a line of JSON.
// A latency is a median in milliseconds, up to the moment that a watch on the API server shows the change.
import { parseArgs } from 'node:util';
import { Agent } from '../kit/agent';
import { api, watchPods } from '../kit/cluster';
import { eventually, NODE, now, sleep } from '../kit/lab';
import { Pod } from '../kit/pod';
import { container, IDLE, notReady, ready, restarts, running, sidecar } from '../kit/specs';
import { target } from '../kit/targets';
import { anyMoment, printMedians, sample, sampleMs, touchedAt } from './samples';
import { cpuSeconds, family, machineSeconds, rssMiB } from './usage';

const { values: options } = parseArgs({
  options: { pods: { type: 'string', default: '110' }, rounds: { type: 'string', default: '12' } },
});
const LOAD_SECONDS = 30;

async function boot(agent: Agent) {
  const start = now();
  agent.start();
  const isReady = async () => ready(await api('GET', `/api/v1/nodes/${NODE}`));
  await eventually('the node is Ready', isReady, 30, 0.02);
  sampleMs('boot', now() - start);
  await sleep(8);
  sample('idleMemory', rssMiB(family(agent.process.pid)));
}

async function crashAndDelete(round: number) {
  const script = `test -e /t/died || { sleep 2.${round % 10}; touch /t/died; exit 1; }; touch /t/again; ${IDLE}`;
  const pod = await Pod.create({ containers: [container('it', script)] });
  sampleMs('createToReady', (await pod.until('Ready', ready)).at - pod.createdAt);
  const noticed = await pod.until('the crash is reported', (p) => notReady(p) || restarts(p, 'it') > 0);
  sampleMs('crashToReported', noticed.at - touchedAt(pod, 'died'));
  await eventually('restarted', () => pod.has('again'));
  sampleMs('crashToRestarted', touchedAt(pod, 'again') - touchedAt(pod, 'died'));
  await pod.until('Ready again', (p) => ready(p) && restarts(p, 'it') === 1);
  await sleep(0.3);
  await anyMoment();
  const start = now();
  await pod.delete();
  sampleMs('deleteToGone', (await pod.gone()).at - start);
}

async function lateListener(round: number) {
  const script = `sleep 0.${3 + (round % 7)}; touch /t/listening; trap "exit 0" TERM; httpd -f -p 8080 & wait`;
  const pod = await Pod.create({
    containers: [container('it', script, { readinessProbe: { tcpSocket: { port: 8080 } } })],
  });
  sampleMs('listeningToReady', (await pod.until('Ready', ready)).at - touchedAt(pod, 'listening'));
  await pod.delete();
  await pod.gone();
}

async function probedChain() {
  const web = await target();
  const probes = { startupProbe: web.probe({ periodSeconds: 10 }), readinessProbe: web.probe({ periodSeconds: 10 }) };
  const pod = await Pod.create({
    initContainers: [container('setup', 'true'), sidecar('proxy', IDLE, probes)],
    containers: [container('it', IDLE, probes)],
  });
  sampleMs('sidecarPodToReady', (await pod.until('Ready', ready)).at - pod.createdAt);
  await pod.delete();
  await pod.gone();
}

/** Times `begin` until each of its pods has had a version that passes `check`, and says where the cores went meanwhile. */
async function burst(name: string, agent: Agent, begin: () => Promise<Pod[]>, check) {
  const usage = () => ({ ...machineSeconds(), agent: cpuSeconds(family(agent.process.pid)) });
  const [before, start] = [usage(), now()];
  const pods = await begin();
  const versions = await Promise.all(pods.map((pod) => eventually(pod.name, () => pod.history.find(check), 400, 0.25)));
  sampleMs(name, Math.max(...versions.map(({ at }) => at)) - start);
  const after = usage();
  const [busy, idle, own] = ['busy', 'idle', 'agent'].map((part) => after[part] - before[part]);
  sample(`${name}Own`, (100 * own) / (busy + idle));
  sample(`${name}Idle`, (100 * idle) / (busy + idle));
  return pods;
}

async function fullNode(agent: Agent) {
  const web = await target();
  const spec = { containers: [container('it', IDLE, { livenessProbe: web.probe(), readinessProbe: web.probe() })] };
  const createAll = () => Promise.all(Array.from({ length: Number(options.pods) }, () => Pod.create(spec)));
  const pods = await burst('burstToReady', agent, createAll, (version) => ready(version.pod));

  await sleep(20);
  const own = family(agent.process.pid);
  const before = { cpu: cpuSeconds(own), hits: web.hits.length };
  await sleep(LOAD_SECONDS);
  sample('probesPerSecond', (web.hits.length - before.hits) / LOAD_SECONDS);
  sample('loadedCpu', ((cpuSeconds(own) - before.cpu) / LOAD_SECONDS) * 1000);
  sample('loadedMemory', rssMiB(own));

  const marks = pods.map((pod) => pod.history.length);
  await agent.restart();
  await sleep(25);
  const isUpset = ({ pod }) => notReady(pod) || !running(pod, 'it');
  sample('flapped', pods.filter((pod, index) => pod.history.slice(marks[index]).some(isUpset)).length);

  const deleteAll = () => Promise.all(pods.map((pod) => pod.delete().then(() => pod)));
  await burst('burstToGone', agent, deleteAll, (version) => version.gone);
}

void watchPods();
const agent = new Agent();
await boot(agent);
for (let round = 0; round < Number(options.rounds); round++) {
  for (const measure of round % 2 === 0 ? [crashAndDelete, lateListener, probedChain] : [crashAndDelete]) {
    await anyMoment();
    await measure(round);
  }
}
if (Number(options.pods) > 0) await fullNode(agent);

printMedians();
process.exit(0);
