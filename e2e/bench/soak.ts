// Has pods come and go on a real runtime, inside the lab, and fails unless the agent and the node end as they began.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { Agent, PODWRIGHT } from '../kit/agent';
import { api, NAMESPACE, watchPods } from '../kit/cluster';
import { eventually, LAB, NODE, now, sleep } from '../kit/lab';
import { Pod } from '../kit/pod';
import { container, exec, IDLE, phase, ready, restarts, sidecar } from '../kit/specs';
import { target } from '../kit/targets';

const { values: options } = parseArgs({ options: { pods: { type: 'string', default: '1000' } } });
/** Enough for every lazy module to load, and every kind of pod to have been seen. */
const WARM_UP_PODS = 40;
const AT_ONCE = 16;
const ROUNDS = 4;
const SETTLE_SECONDS = 30;
const ROOT = '/var/lib/kubelet';
const READING = `${LAB}/soak-reading.json`;
/** The heap takes a few hundred pods to level off, and a request or a chore may be under way. All else must return exactly. */
const SLACK = { 'heap KiB': 3072, descriptors: 2, timers: 4 };

const web = await target();
const secret = { volumes: [{ name: 's', secret: { secretName: 'soak' } }] };
const consuming = { volumeMounts: [{ name: 's', mountPath: '/s' }], envFrom: [{ configMapRef: { name: 'soak' } }] };
const probed = { readinessProbe: web.probe(), livenessProbe: web.probe() };
const server = { spec: { ...secret, containers: [container('app', IDLE, { ...consuming, ...probed })] }, goal: ready };
const job = { spec: { restartPolicy: 'Never', containers: [container('app', 'true')] }, goal: phase('Succeeded') };
const crasher = {
  spec: { containers: [container('app', `test -e /t/died || { touch /t/died; exit 1; }; ${IDLE}`)] },
  goal: (pod) => ready(pod) && restarts(pod, 'app') === 1,
};
const meshed = {
  spec: { initContainers: [sidecar('side', IDLE, { startupProbe: exec('true') })], containers: [container('app')] },
  goal: ready,
};
const abandoned = { spec: server.spec, goal: (pod) => pod.status.startTime };
const KINDS = [server, job, abandoned, job, abandoned, crasher, server, job, abandoned, meshed];

async function churn(count: number) {
  let next = 0;
  async function lane() {
    while (next < count) {
      const index = next++;
      const { spec, goal } = KINDS[index % KINDS.length];
      const pod = await Pod.create({ ...spec, hostNetwork: index % 9 !== 0 });
      await pod.until('it has got there', goal);
      await pod.delete(index % 7 === 0 ? 0 : undefined);
      await pod.gone();
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
}

const linesOf = (text: string) => text.split('\n').filter((line) => line && !line.startsWith('#'));
const foldersUnder = (path: string): number =>
  readdirSync(path, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .reduce((total, { name }) => total + 1 + foldersUnder(`${path}/${name}`), 0);

async function read(agent: Agent): Promise<Record<string, number>> {
  await eventually('no pod has a folder', () => readdirSync(`${ROOT}/pods`).length === 0);
  await sleep(2);
  const pages = ['metrics', 'metrics/probes'].map((page) => api('GET', `/api/v1/nodes/${NODE}/proxy/${page}`));
  const series = (await Promise.all(pages)).flatMap(linesOf);
  rmSync(READING, { force: true });
  agent.process.kill('SIGUSR2');
  const { heap, timers } = await eventually('the agent answers', () => JSON.parse(readFileSync(READING, 'utf8')));
  return {
    'heap KiB': Math.round(heap / 1024),
    descriptors: readdirSync(`/proc/${agent.process.pid}/fd`).length,
    timers,
    mounts: linesOf(readFileSync('/proc/self/mounts', 'utf8')).length,
    cgroups: foldersUnder('/sys/fs/cgroup'),
    series: series.length,
    files: [`${ROOT}/podwright/checkpoints`, '/var/log/pods'].flatMap((folder) => readdirSync(folder)).length,
  };
}

async function soak(agent: Agent) {
  for (const kind of ['secrets', 'configmaps']) {
    await api('POST', `${NAMESPACE}/${kind}`, { metadata: { name: 'soak' }, data: { WORD: 'aHVzaA==' } });
  }
  await agent.nodeReady();
  await churn(WARM_UP_PODS);
  const first = await read(agent);
  const began = now();
  const print = (cells: unknown[]) => console.log(cells.map((cell) => String(cell).padStart(12)).join(''));
  print(['pods', 'seconds', ...Object.keys(first)]);
  print([0, 0, ...Object.values(first)]);

  const size = Math.ceil(Number(options.pods) / ROUNDS);
  const grownIn = (reading) => Object.keys(first).filter((name) => reading[name] > first[name] + (SLACK[name] ?? 0));
  let last = first;
  for (let round = 1; round <= ROUNDS; round++) {
    await churn(size);
    const deadline = now() + (round === ROUNDS ? SETTLE_SECONDS : 0);
    do last = await read(agent);
    while (grownIn(last).length > 0 && now() < deadline);
    print([round * size, Math.round(now() - began), ...Object.values(last)]);
  }
  return grownIn(last);
}

const [node, ...command] = PODWRIGHT;
const agent = new Agent({
  command: [node, '--import', fileURLToPath(new URL('soak-gauge.js', import.meta.url)), ...command],
  config: { cgroupsPerQOS: true },
  env: { SOAK_READING: READING },
});
void watchPods();
agent.start();
const grown = await soak(agent).finally(() => agent.stop('SIGTERM'));
console.log(grown.length > 0 ? `Did not return: ${grown.join(', ')}` : 'Everything returned.');
process.exit(grown.length > 0 ? 1 : 0);
