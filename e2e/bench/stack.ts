// Measures what Services cost under `podwright run`, inside the lab, and prints a table for docs/performance.md.
import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { parseArgs } from 'node:util';
import { backend, eventually, RUNTIME_FLAGS, sleep } from '../kit/lab';
import { loadNodeImage, NODE_IMAGE } from '../kit/node-image';
import { container, ready, WEB } from '../kit/specs';
import { deployment, service, session } from '../run/run.test-kit';

const { values: options } = parseArgs({ options: { rounds: { type: 'string', default: '7' } } });
const ROUNDS = Number(options.rounds);
const EXCHANGES = 200 * ROUNDS;
const CHUNK = Buffer.alloc(2 ** 20, 'x');
const CHUNKS = 256;

/** By a connection's first byte: echoes, takes all that comes, gives its address, or turns unready or Ready. */
const SERVER = `
process.on('SIGTERM', process.exit);
let healthy = true;
http.createServer((_, response) => response.writeHead(healthy ? 200 : 500).end()).listen(8081);
net.createServer({ noDelay: true }, (socket) => socket.on('error', () => {}).once('data', (bytes) => {
  const mode = String.fromCharCode(bytes[0]);
  if (mode === 'e') socket.pipe(socket).write(bytes);
  if (mode === 'u' || mode === 'r') healthy = mode === 'r';
  if ('aur'.includes(mode)) socket.end(socket.localAddress.replace('::ffff:', ''));
})).listen(8080);`;

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];
const ask = (address, mode: string) => {
  const socket = connect({ ...address, noDelay: true });
  socket.write(mode);
  return text(socket);
};

async function repeat(count: number, measure: () => Promise<number>) {
  const values: number[] = [];
  while (values.length < count) values.push(await measure());
  return values;
}

async function timed(work: () => Promise<unknown>) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Runs the documents for as long as `use` takes. `until` resolves to the time at which the pods pass a check. */
async function withRun<T>(documents: object[], use: (run) => Promise<T>, flags: string[] = []) {
  const cleanups = [];
  const { run, podwright } = session({ onTestFinished: (cleanup) => cleanups.push(cleanup) });
  const startedAt = performance.now();
  const command = run(documents, [...RUNTIME_FLAGS, ...flags]);
  const pods = new Map();
  let read = 0;
  const until = async (check: (all) => boolean) => {
    for (;;) {
      const lines = command.output.out.split('\n').slice(read, -1);
      read += lines.length;
      for (const { pod, type } of lines.map((line) => JSON.parse(line)))
        if (type === 'status') pods.set(pod.metadata.name, pod);
      if (check([...pods.values()])) return performance.now();
      await once(command.child.stdout, 'data', { signal: AbortSignal.timeout(120_000) });
    }
  };
  try {
    return await use({ startedAt, until, pods, podwright, output: command.output });
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}

const allReady = (count: number) => (pods) => pods.filter(ready).length === count;

/** From the command's start until all is Ready, for servers of which the slowest takes this long to listen. */
async function timeToReady(seconds: number) {
  const server = (name: string, delay: number) =>
    deployment(name, {
      containers: [container('app', `sleep ${delay}; ${WEB}`, { readinessProbe: { httpGet: { port: 8080 } } })],
    });
  const servers = [server('slow', seconds), server('b', 0), server('c', 0)];
  const measure = (documents: object[], count: number) =>
    withRun(documents, async ({ startedAt, until }) => (await until(allReady(count))) - startedAt);
  const [alone, plain, stack] = [[], [], []];
  for (let round = 0; round < ROUNDS; round++) {
    alone.push(await measure(servers.slice(0, 1), 1));
    plain.push(await measure(servers, 3));
    stack.push(await measure([...servers, ...['slow', 'b', 'c'].map((name) => service(name))], 3));
  }
  return { alone: median(alone), plain: median(plain), stack: median(stack) };
}

async function measurePath(address) {
  const open = connect({ ...address, noDelay: true });
  const roundTrip = await repeat(EXCHANGES, () => timed(() => (open.write('e'), once(open, 'data'))));
  open.destroy();
  const connection = await repeat(EXCHANGES, () => timed(() => ask(address, 'a')));
  const transfer = await repeat(ROUNDS, () =>
    timed(async () => {
      const socket = connect(address).resume();
      await Promise.all([pipeline(Array(CHUNKS).fill(CHUNK), socket), once(socket, 'close')]);
    }),
  );
  return [median(roundTrip) * 1000, median(connection) * 1000, (CHUNKS / median(transfer)) * 1000];
}

/** How long after `run` showed a pod as unready the last new connection reached it. */
async function lastConnectionAfterUnready({ until }, pod, clusterIp) {
  let lastAt = -Infinity;
  let done = false;
  const client = (async () => {
    while (!done) {
      const openedAt = performance.now();
      if ((await ask(clusterIp, 'a')) === pod.host) lastAt = openedAt;
    }
  })();
  await eventually('the pod gets traffic', () => lastAt > 0);
  await ask(pod, 'u');
  const unreadyAt = await until(allReady(1));
  await sleep(0.5);
  done = true;
  await client;
  await ask(pod, 'r');
  await until(allReady(2));
  return Math.max(0, lastAt - unreadyAt);
}

loadNodeImage();
const startups = [];
for (const seconds of [0, 1]) startups.push({ seconds, ...(await timeToReady(seconds)) });

const readinessProbe = { httpGet: { port: 8081 }, periodSeconds: 1, timeoutSeconds: 10, failureThreshold: 1 };
const app = { name: 'app', image: NODE_IMAGE, command: ['node', '-e', SERVER], readinessProbe };
const { paths, late } = await withRun(
  [deployment('web', { containers: [app] }, 2), service('web')],
  async (run) => {
    await run.until(allReady(2));
    const pod = { host: run.pods.get('web').status.podIP, port: 8080 };
    // The lab's host is on the pods' bridge, so it takes the path that a pod would.
    const { out } = await run.podwright('exec', 'web', '--', 'sh', '-c', 'printf $WEB_SERVICE_HOST');
    const clusterIp = { host: out, port: 80 };
    const published = { host: '127.0.0.1', port: Number(/is at 127.0.0.1:(\d+)/.exec(run.output.err)[1]) };
    const paths = [await measurePath(pod), await measurePath(clusterIp), await measurePath(published)];
    return { paths, late: await repeat(ROUNDS, () => lastConnectionAfterUnready(run, pod, clusterIp)) };
  },
  ['--publish', '0:svc/web:80'],
);

const row = (...cells) =>
  console.log(`| ${cells.map((cell) => (typeof cell === 'number' ? Math.round(cell) : cell)).join(' | ')} |`);
console.log(`On ${backend}, ${ROUNDS} rounds.\n`);
row('Start → all Ready, ms', 'Slowest pod alone', 'Three pods, no Service', 'Ratio', 'Three Services', 'Ratio');
row('-', '-:', '-:', '-:', '-:', '-:');
for (const { seconds, alone, plain, stack } of startups) {
  row(
    `The slowest listens after ${seconds} s`,
    alone,
    ...[plain, stack].flatMap((ms) => [ms, (ms / alone).toFixed(2)]),
  );
}
console.log();
row('Figure', 'Direct', "A Service's address", 'A published port');
row('-', '-:', '-:', '-:');
['Round trip, µs', 'New connection and answer, µs', 'Throughput, MiB/s'].forEach((name, at) =>
  row(name, ...paths.map((path) => path[at])),
);
const worst = Math.max(...late);
console.log(`\nThe last new connection to a pod came at most ${worst.toFixed(1)} ms after it was shown as unready.`);
