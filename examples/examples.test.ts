import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { parse } from 'yaml';
import { bundle, node, scratchFolder } from '../tests/standalone.test-kit';

const folder = scratchFolder();
const example = (name) => fileURLToPath(new URL(name, import.meta.url));
const idle = (name, fields = {}) => ({ name, image: 'busybox:1', command: ['sleep', '600'], ...fields });

beforeAll(() => {
  const entries = { minimal: 'examples/minimal-agent.ts', alone: 'examples/status-manager-alone.ts' };
  return bundle({ ...entries, cli: 'packages/cli/src/main.ts' }, folder);
});

function write(pod) {
  const file = `${folder}/${pod.metadata.name}.json`;
  writeFileSync(file, JSON.stringify({ apiVersion: 'v1', kind: 'Pod', ...pod }));
  return file;
}

/** Starts `podwright run` with the plugin. What it returns waits for a line of output like the given one. */
function run(plugin, pod) {
  const flags = ['--runtime', 'process', '--output', 'json', '--plugin', example(`plugins/${plugin}.mjs`)];
  const child = spawn(process.execPath, [`${folder}/cli.mjs`, 'run', ...flags, write(pod)], {
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const exited = once(child, 'exit');
  onTestFinished(() => (child.kill('SIGINT'), exited));
  const lines = [];
  createInterface({ input: child.stdout }).on('line', (line) => lines.push(JSON.parse(line)));
  return (wanted) => vi.waitFor(() => expect(lines).toContainEqual(expect.objectContaining(wanted)), 20_000);
}

const status = (fields) => ({ pod: expect.objectContaining({ status: expect.objectContaining(fields) }) });
const conditions = (...wanted) =>
  status({ conditions: expect.arrayContaining(wanted.map((each) => expect.objectContaining(each))) });
const event = (text) => ({ event: expect.objectContaining({ message: expect.stringContaining(text) }) });
const READY = { type: 'Ready', status: 'True' };

it('runs a pod to its end on the minimal agent', async () => {
  const { stdout } = await node([`${folder}/minimal.mjs`]);
  expect([...new Set(stdout.trim().split('\n'))]).toEqual(['hello Pending', 'hello Running', 'hello Succeeded']);
});

it('derives statuses with the status manager alone', async () => {
  const { stdout } = await node([`${folder}/alone.mjs`]);
  expect(stdout).toBe('Pending not ready\nRunning not ready\nRunning ready\nFailed not ready\n');
});

it('makes a pod Ready only once its Redis answers PING', async () => {
  let reply = '-LOADING Redis is loading the dataset in memory\r\n';
  const redis = createServer((socket) =>
    socket.on('error', () => {}).on('data', (data) => socket.write(String(data) === 'PING\r\n' ? reply : '-ERR\r\n')),
  );
  await once(redis.listen(0), 'listening');
  onTestFinished(() => void redis.close());
  const pod = parse(readFileSync(example('plugins/redis.yaml'), 'utf8').replaceAll('6379', redis.address().port));
  pod.spec.containers[0].command = ['sleep', '600'];

  const shows = run('redis-ping', pod);
  await shows(event('Readiness probe failed: -LOADING'));
  reply = '+PONG\r\n';
  await shows(conditions(READY));
});

const replicas = (quorum) => ({
  metadata: { name: `quorum-${quorum}`, annotations: { 'example.com/quorum': quorum } },
  spec: { containers: [idle('a'), idle('b'), idle('c', { readinessProbe: { exec: { command: ['false'] } } })] },
});

it('makes a pod Ready on a quorum of its containers, and not on fewer', async () => {
  const [two, three] = [run('quorum', replicas('2')), run('quorum', replicas('3'))];
  await two(conditions(READY, { type: 'ContainersReady', status: 'False' }));
  await three(conditions({ type: 'Ready', status: 'False', message: '2 of the 3 that it needs are ready' }));
});

it('refuses a quorum that cannot be met', async () => {
  const args = [`${folder}/cli.mjs`, 'validate', '--plugin', example('plugins/quorum.mjs'), write(replicas('4'))];
  const { code, stdout, stderr } = await node(args).catch((failure) => failure);
  expect([code, stdout + stderr]).toEqual([2, expect.stringContaining('must be a whole number from 1 to 3')]);
});

it('admits only a pod whose images are pinned', async () => {
  const podOf = (name, image) => ({ metadata: { name }, spec: { containers: [idle('app', { image })] } });
  const loose = run('pinned-images', podOf('loose', 'busybox:1'));
  const pinned = run('pinned-images', podOf('pinned', `busybox@sha256:${'0'.repeat(64)}`));
  await loose(status({ phase: 'Failed', reason: 'ImageNotPinned' }));
  await pinned(conditions(READY));
});
