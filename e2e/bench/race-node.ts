// Like race.ts, for the rest of a node: claims, devices, resize, eviction, and a full node that is scraped.
// Each pod has a cgroup of its own, and the agent otherwise has its default periods.
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import { testPlugin } from '../../packages/devices/src/device-plugin.test-kit';
import { Agent } from '../kit/agent';
import { api, PODS, uniqueName, watchPods } from '../kit/cluster';
import { eventually, NODE, now, sleep } from '../kit/lab';
import { Pod } from '../kit/pod';
import { container, IDLE, phase, ready, status } from '../kit/specs';
import { target } from '../kit/targets';
import { createClaim, startDriver } from '../node/csi-driver.test-kit';
import { anyMoment, printMedians, sample, sampleMs, touchedAt } from './samples';
import { cpuSeconds, family, rssMiB, runtimeProcesses } from './usage';

const { values: options } = parseArgs({
  options: { pods: { type: 'string', default: '110' }, rounds: { type: 'string', default: '5' } },
});
const CONFIG = { cgroupsPerQOS: true, enforceNodeAllocatable: ['pods'] };
const NODE_PATH = `/api/v1/nodes/${NODE}`;
const PAGES = ['/metrics/resource', '/metrics/cadvisor', '/stats/summary'];
const AT_DATA = { volumeMounts: [{ name: 'data', mountPath: '/data' }] };
const agent = new Agent({ config: CONFIG });

/** Runs the script once the test has made the file `go`. It exits with an error when stopped, so that it ends as Failed. */
const onCue = (script: string) =>
  `(until test -e /t/go; do sleep 0.2; done; ${script}) & trap "exit 143" TERM; sleep 9999 & wait`;
const summary = () => eventually('statistics', () => api('GET', `${NODE_PATH}/proxy/stats/summary`), 60, 0.5);
const remove = (pod: Pod) => pod.delete().then(() => pod.gone());

async function started(spec) {
  const pod = await Pod.create(spec);
  await pod.until('Ready', ready);
  return pod;
}

async function restart(config = {}) {
  await agent.restart('SIGKILL', { config: { ...CONFIG, ...config } });
  await agent.nodeReady();
}

async function claim(driver) {
  const claimName = uniqueName('claim');
  await createClaim(claimName, { csi: { driver: driver.name, volumeHandle: claimName } });
  await anyMoment();
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName } }];
  const pod = await Pod.create({ containers: [container('it', IDLE, AT_DATA)], volumes });
  sampleMs('claimToReady', (await pod.until('Ready', ready)).at - pod.createdAt);
  await anyMoment();
  const start = now();
  await pod.delete();
  await eventually('it is unstaged', () => driver.mounted.size === 0, 60, 0.005);
  sampleMs('claimToUnstaged', now() - start);
  await pod.gone();
}

async function device() {
  const name = uniqueName('gpu');
  const resource = `lab.test/${name}`;
  await anyMoment(5);
  await testPlugin({ socket: `/var/lib/kubelet/device-plugins/${name}.sock`, resource, ids: ['a'] }).register();
  const start = now();
  await eventually(
    'allocatable',
    async () => (await api('GET', NODE_PATH)).status.allocatable[resource] === '1',
    30,
    0.02,
  );
  sampleMs('deviceToAllocatable', now() - start);
}

async function resize() {
  const sized = (cpu) => ({ limits: { cpu, memory: '64Mi' }, requests: { cpu, memory: '64Mi' } });
  const pod = await started({ containers: [container('it', IDLE, { resources: sized('100m') })] });
  await sleep(1);
  await anyMoment();
  const start = now();
  await api('PATCH', `${PODS}/${pod.name}/resize`, {
    spec: { containers: [{ name: 'it', resources: sized('200m') }] },
  });
  const isDone = (p) =>
    isDeepStrictEqual(status(p, 'it').resources, sized('200m')) &&
    !p.status.conditions.some(({ type }) => type.startsWith('PodResize'));
  sampleMs('resizeToReported', (await pod.until('resized', isDone)).at - start);
  await remove(pod);
}

async function evict(name: string, spec) {
  const pod = await started(spec);
  await anyMoment(10);
  pod.touch('go');
  sampleMs(name, (await pod.until('Failed', phase('Failed'), 150)).at - touchedAt(pod, 'began'));
  await remove(pod);
}

function fullEmptyDir() {
  const script = onCue('dd if=/dev/zero of=/data/file bs=1M count=8; touch /t/began');
  const volumes = [{ name: 'data', emptyDir: { sizeLimit: '4Mi' } }];
  return evict('emptyDirToEvicted', { containers: [container('it', script, AT_DATA)], volumes });
}

async function memoryPressure() {
  const { availableBytes } = (await summary()).node.memory;
  await restart({ evictionHard: { 'memory.available': String(availableBytes - 300 * 2 ** 20) } });
  // dd fills a buffer, and keeps it while it waits on a pipe that nobody reads.
  const script = onCue('touch /t/began; dd if=/dev/zero bs=600M count=1 | sleep 9999');
  await evict('pressureToEvicted', {
    containers: [container('it', script, { resources: { requests: { memory: '5Mi' } } })],
  });
  await restart();
}

async function scrapedNode() {
  const web = await target();
  const spec = { containers: [container('it', IDLE, { livenessProbe: web.probe(), readinessProbe: web.probe() })] };
  const pods = await Promise.all(Array.from({ length: Number(options.pods) }, () => Pod.create(spec)));
  await eventually('all are Ready', () => pods.every((pod) => ready(pod.current)), 400, 0.5);
  await sleep(20);

  // The runtime's CPU counts too, since an agent can hand the work of statistics to it.
  const own = family(agent.process.pid);
  const all = [...own, ...runtimeProcesses()];
  const before = { at: now(), cpu: cpuSeconds(all) };
  for (let scrape = 0; scrape < 4; scrape++) {
    const start = now();
    const pages = await Promise.all(PAGES.map((page) => api('GET', `${NODE_PATH}/proxy${page}`)));
    sampleMs('scrape', now() - start);
    if (!pages.every((page) => JSON.stringify(page).includes(pods.at(-1).name))) throw new Error('A page lacks a pod');
    await sleep(15 - (now() - start));
  }
  sample('scrapedCpu', ((cpuSeconds(all) - before.cpu) / (now() - before.at)) * 1000);
  sample('scrapedMemory', rssMiB(own));
}

// The kubelet's cAdvisor looks for containerd at its usual place. Without it, no series has a pod's name.
mkdirSync('/run/containerd', { recursive: true });
const socket = '/run/containerd/containerd.sock';
if (!existsSync(socket)) symlinkSync(process.env.LAB_CRI.replace('unix://', ''), socket);

void watchPods();
agent.start();
await agent.nodeReady();
const driver = await startDriver({ attachRequired: false });
for (let round = 0; round < Number(options.rounds); round++) {
  for (const measure of [() => claim(driver), device, resize]) await measure();
}
await fullEmptyDir();
for (let round = 0; round < Math.min(3, Number(options.rounds)); round++) await memoryPressure();
if (Number(options.pods) > 0) await scrapedNode();
printMedians();
process.exit(0);
