// Runs hostile loads, one at a time inside the lab, beside a pod that one missed probe restarts. It fails if that pod
// restarts, or if a load holds the agent's event loop for longer than the bound.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { fileURLToPath } from 'node:url';
import { parseArgs, promisify } from 'node:util';
import { mountHung, mounting } from '../faults/hung.test-kit';
import { Agent, PODWRIGHT } from '../kit/agent';
import { api, kubectl, NAMESPACE, uniqueName, watchPods } from '../kit/cluster';
import { eventually, LAB, NODE_IP, now, sleep } from '../kit/lab';
import { Pod } from '../kit/pod';
import { container, IDLE, ready, restarts, WEB } from '../kit/specs';
import { target } from '../kit/targets';

const { values: options } = parseArgs({
  options: { scale: { type: 'string', default: '1' }, only: { type: 'string', default: '' } },
});
const MAX_STALL_MS = 100;
const KUBELET_PORT = 10250;
const MEGABYTE = 1_000_000;
const READING = `${LAB}/delay-reading`;

const scaled = (count: number) => Math.ceil(count * Number(options.scale));
const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: scaled(count) }, (_, index) => make(index));
const volumeOf = (pod: Pod, name: string) =>
  `/var/lib/kubelet/pods/${pod.current.metadata.uid}/volumes/kubernetes.io~configmap/${name}`;

/** What the current load has made, to be undone in reverse order. */
const undo: (() => unknown)[] = [];

async function createPod(spec, { untilReady = true } = {}) {
  const pod = await Pod.create(spec);
  undo.push(() => pod.delete().then(() => pod.gone(120)));
  if (untilReady) await pod.until('Ready', ready, 300);
  return pod;
}

async function createMap(data) {
  const name = uniqueName('hostile');
  const path = `${NAMESPACE}/configmaps/${name}`;
  await api('POST', `${NAMESPACE}/configmaps`, { metadata: { name }, data });
  undo.push(() => api('DELETE', path));
  return { name, update: (changed) => api('PATCH', path, { data: changed }) };
}

const fileBecomes = (file: string, text: string) =>
  eventually(`${file} is updated`, () => readFileSync(file, 'utf8') === text, 300);

/** Resolves once the socket has connected or failed. */
function connected(socket: net.Socket) {
  undo.push(() => socket.destroy());
  return new Promise((done) => socket.on('connect', done).on('error', done).on('close', done));
}

/** By what each does. The sizes are ten times those that once harmed a neighbour, where the API server allows it. */
const LOADS = {
  async [`${scaled(10)} pods probe names that DNS is silent about`]() {
    const probing = (index) => ({
      readinessProbe: { httpGet: { host: `silent-${index}.test`, port: 80 }, periodSeconds: 1 },
    });
    await Promise.all(
      times(10, (index) => createPod({ containers: [container('app', IDLE, probing(index))] }, { untilReady: false })),
    );
    await sleep(scaled(35));
  },
  async [`${scaled(40)} hostPaths hang`]() {
    const path = `${LAB}/${uniqueName('hung')}`;
    undo.push(mountHung(path));
    const volumes = times(40, (index) => ({ hostPath: { path: `${path}/${index}`, type: 'Directory' } }));
    await createPod(mounting(volumes, container('app')), { untilReady: false });
    await sleep(scaled(10));
    await createPod({ containers: [container('app')] });
  },
  async [`one key changes in a ConfigMap of ${scaled(100_000)}`]() {
    const map = await createMap(Object.fromEntries(times(100_000, (index) => [`k${index.toString(36)}`, ''])));
    const pod = await createPod(mounting([{ configMap: { name: map.name } }], container('app')));
    await map.update({ k0: 'on' });
    await fileBecomes(`${volumeOf(pod, 'v0')}/k0`, 'on');
  },
  async [`a few bytes from each of ${scaled(100)} ConfigMaps of 1 MB`]() {
    const env = [];
    for (const name of times(100, (index) => `V${index}`)) {
      const map = await createMap({ small: 'x', large: 'x'.repeat(MEGABYTE) });
      env.push({ name, valueFrom: { configMapKeyRef: { name: map.name, key: 'small' } } });
    }
    await createPod({ containers: [container('app', IDLE, { env })] });
  },
  async [`${scaled(100)} volumes of one 1 MB ConfigMap, under ${scaled(20)} updates`]() {
    const map = await createMap({ large: 'x'.repeat(MEGABYTE), version: 'first' });
    const spec = mounting(
      times(100, () => ({ configMap: { name: map.name } })),
      container('app'),
    );
    const pod = await createPod(spec);
    const versions = times(20, String);
    for (const version of versions) await map.update({ version }).then(() => sleep(0.25));
    for (const { name } of spec.volumes) await fileBecomes(`${volumeOf(pod, name)}/version`, versions.at(-1));
  },
  async [`a pod of ${scaled(250)} containers whose image is missing`]() {
    const missing = { image: 'lab.test/missing:1', imagePullPolicy: 'Never' };
    await createPod(
      { containers: times(250, (index) => container(`c${index}`, IDLE, missing)) },
      { untilReady: false },
    );
    await sleep(scaled(20));
  },
  async 'the agent can open no descriptor'() {
    const prlimit = (...args) =>
      execFileSync('prlimit', ['--pid', String(agent.process.pid), ...args], { encoding: 'utf8' });
    const before = prlimit('--nofile', '--noheadings', '--output', 'SOFT').trim();
    prlimit('--nofile=3:');
    await sleep(scaled(10));
    prlimit(`--nofile=${before}:`);
  },
  async [`${scaled(5000)} idle connections`]() {
    for (let count = scaled(5000); count > 0; count--) await connected(net.connect(KUBELET_PORT, NODE_IP));
    await sleep(scaled(10));
  },
  async [`${scaled(500)} TLS connections at once`]() {
    // In a process of their own: this one answers the brittle pod's probes, and so many handshakes would stall it.
    const script = `
      const peer = { host: '${NODE_IP}', port: ${KUBELET_PORT}, rejectUnauthorized: false };
      const connect = () => events.once(tls.connect(peer), 'secureConnect');
      Promise.allSettled(Array.from({ length: ${scaled(500)} }, connect)).then(() => process.exit());`;
    await promisify(execFile)(process.execPath, ['-e', script], { timeout: 120_000 });
  },
  async [`kubectl exec with ${scaled(10) * 20} kB of arguments`]() {
    const pod = await createPod({ containers: [container('app')] });
    await kubectl('exec', pod.name, '--', 'true', ...times(10, () => 'x'.repeat(20_000)));
  },
  async [`kubectl logs -f of ${scaled(100)} MB`]() {
    const script = `for n in $(seq ${scaled(100)}); do yes $(printf %0999d 0) | head -n 1000; sleep 0.2; done`;
    const pod = await createPod({
      restartPolicy: 'Never',
      containers: [container('app', `until [ -e /t/go ]; do sleep 0.2; done; ${script}`)],
    });
    const reader = spawn('kubectl', ['logs', '-f', pod.name], { stdio: 'ignore', timeout: 300_000 });
    pod.touch('go');
    await once(reader, 'exit');
  },
};

/** Gives the lab a name server that knows good.test as the node, and is silent about every other name. */
async function startNameServer() {
  const server = createSocket('udp4').on('message', (query, from) => {
    if (!query.includes('\x04good\x04test\0')) return;
    const question = query.subarray(12, query.indexOf(0, 12) + 5);
    const isA = question.at(-3) === 1;
    const answer = isA ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, ...NODE_IP.split('.').map(Number)] : [];
    const header = [query[0], query[1], 0x81, 0x80, 0, 1, 0, Number(isA), 0, 0, 0, 0];
    server.send(Buffer.from([...header, ...question, ...answer]), from.port, from.address);
  });
  await once(server.bind(53, '127.0.0.53'), 'listening');
  writeFileSync(`${LAB}/resolv.conf`, 'nameserver 127.0.0.53\n');
  execFileSync('mount', ['--bind', `${LAB}/resolv.conf`, '/etc/resolv.conf']);
}

async function longestStallMs() {
  rmSync(READING, { force: true });
  agent.process.kill('SIGUSR2');
  await eventually('the agent has written its reading', () => existsSync(READING));
  return Math.round(Number(readFileSync(READING, 'utf8')));
}

function cpuSeconds() {
  const fields = readFileSync(`/proc/${agent.process.pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

const gauge = fileURLToPath(new URL('delay-gauge.js', import.meta.url));
const [node, ...rest] = PODWRIGHT;
const agent = new Agent({ command: [node, '--import', gauge, ...rest], env: { DELAY_READING: READING } });
await startNameServer();
void watchPods();
agent.start();
await agent.nodeReady();

const strict = { initialDelaySeconds: 5, periodSeconds: 1, timeoutSeconds: 1, failureThreshold: 1 };
const named = await target();
const brittle = await Pod.create({
  containers: [
    container('by-address', WEB, { livenessProbe: { httpGet: { port: 8080 }, ...strict } }),
    container('by-name', IDLE, { livenessProbe: named.probe(strict, { host: 'good.test' }) }),
  ],
});
await eventually('the brittle pod is probed', () => named.hits.length > 2, 90);
const restartCount = () => restarts(brittle.current, 'by-address') + restarts(brittle.current, 'by-name');

const rows = [];
for (const [load, run] of Object.entries(LOADS).filter(([name]) => new RegExp(options.only).test(name))) {
  await longestStallMs();
  const before = { at: now(), cpu: cpuSeconds(), restarts: restartCount() };
  await run();
  while (undo.length > 0) await undo.pop()();
  const [seconds, cpu] = [now() - before.at, cpuSeconds() - before.cpu].map((value) => Number(value.toFixed(1)));
  // A restart takes the grace period to show.
  await sleep(4);
  rows.push({
    load,
    seconds,
    'CPU seconds': cpu,
    'longest stall, ms': await longestStallMs(),
    restarts: restartCount() - before.restarts,
  });
  console.error(`done: ${load}`);
}
console.table(rows);
const faults = [
  restartCount() > 0 && 'The brittle pod was restarted.',
  rows.some((row) => row['longest stall, ms'] > MAX_STALL_MS) && `A stall was longer than ${MAX_STALL_MS} ms.`,
  agent.log().includes('MaxListenersExceededWarning') && 'The agent logged a MaxListenersExceededWarning.',
].filter(Boolean);
console.log(faults.join('\n') || 'The brittle pod was never restarted.');
await brittle.delete().then(() => brittle.gone());
await agent.stop('SIGTERM');
process.exit(faults.length > 0 ? 1 : 0);
