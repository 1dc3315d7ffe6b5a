import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { createManualClock } from '@podwright/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { processRuntime } from './index';

const { signal } = new AbortController();
const WITH_CHILD = ['sh', '-c', 'sleep 600 & echo $!; wait'];

async function launch(command, fields = {}, options = {}) {
  const plugin = processRuntime(options);
  const { runtime } = plugin;
  onTestFinished(() => plugin.stop());
  const sandbox = { pod: { name: 'web', namespace: 'default', uid: 'u' }, attempt: 0, annotations: {} };
  const sandboxId = await runtime.createSandbox(sandbox, signal);
  const config = { sandbox, name: 'app', attempt: 0, command, args: [], env: {}, spec: {}, ...fields };
  const id = await runtime.createContainer(sandboxId, config, signal);
  await runtime.startContainer(id, signal);
  const firstLine = async () => {
    for await (const { data } of runtime.logs(id, { follow: true, signal })) return String(data).trim();
  };
  return { plugin, runtime, sandboxId, id, firstLine };
}

/** A zombie counts as dead: reaping orphans is up to the machine's init. */
function isAlive(pid) {
  try {
    process.kill(Number(pid), 0);
    return process.platform !== 'linux' || !readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z ');
  } catch {
    return false;
  }
}
const dies = (pid) => vi.waitFor(() => expect(isAlive(pid)).toBe(false), { timeout: 15_000 });

describe('nothing is left behind', () => {
  it('when the command exits before its children', async () => {
    const { firstLine } = await launch(['sh', '-c', 'sleep 600 & echo $!']);
    const child = await firstLine();
    expect(child).toMatch(/^\d+$/);
    await dies(child);
  });

  it('when the plugin stops', async () => {
    const { plugin, firstLine } = await launch(WITH_CHILD);
    const child = await firstLine();
    expect(isAlive(child)).toBe(true);
    await plugin.stop();
    await dies(child);
  });

  it('of what an exec left in the background, which lives as long as the container', async () => {
    const { runtime, id } = await launch(['sleep', '600']);
    const daemon = (await runtime.exec(id, ['sh', '-c', 'sleep 600 & echo $!'], { signal })).output.trim();
    expect(isAlive(daemon)).toBe(true);
    await runtime.stopContainer(id, { graceMs: 30_000, signal });
    await dies(daemon);
  });

  it('when the agent is killed', async () => {
    const script = `
      import { systemClock } from '@podwright/contracts';
      import { createGroups } from './groups.ts';
      const launch = { command: ${JSON.stringify(WITH_CHILD)}, env: process.env, stdin: false };
      (await createGroups(systemClock).launch(launch)).stdout.pipe(process.stdout);`;
    const agent = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', script], {
      cwd: import.meta.dirname,
    });
    onTestFinished(() => void agent.kill());
    const child = String(await once(agent.stdout, 'data')).trim();
    expect(isAlive(child)).toBe(true);
    agent.kill('SIGKILL');
    await dies(child);
  });
});

it("keeps the agent's own variables from a container", async () => {
  vi.stubEnv('AGENT_TOKEN', 'secret');
  onTestFinished(() => void vi.unstubAllEnvs());
  const { firstLine } = await launch(['sh', '-c', 'echo "[$AGENT_TOKEN] $PATH"']);
  expect(await firstLine()).toBe(`[] ${process.env.PATH}`);
});

it.each([
  [[], {}, /has no command/],
  [['sh'], { spec: { tty: true } }, /sets tty/],
  [['no-such-program'], {}, /"no-such-program": there is no such program/],
  [['sh'], { workingDir: '/no/such/folder' }, /workingDir \/no\/such\/folder does not exist/],
  [['sh'], { env: { KEY: 'hunter2\0' } }, /^(?!.*hunter2).*NUL byte/],
])('says why it cannot run %j with %j', async (command, fields, why) => {
  await expect(launch(command, fields)).rejects.toThrow(why);
});

it('tells a missing program from one that cannot be run, behind a folder on PATH that cannot be read', async () => {
  const folder = mkdtempSync(`${tmpdir()}/path-`);
  chmodSync(folder, 0o755);
  mkdirSync(`${folder}/closed`, { mode: 0 });
  writeFileSync(`${folder}/plain`, '');
  const isRoot = process.geteuid() === 0;
  onTestFinished(() => {
    if (isRoot) process.seteuid(0);
    chmodSync(`${folder}/closed`, 0o700);
    rmSync(folder, { recursive: true });
  });
  // No folder is closed to root.
  if (isRoot) process.seteuid(65534);
  const fields = { env: { PATH: `${folder}/closed:${folder}` }, workingDir: '/' };
  await expect(launch(['missing'], fields)).rejects.toThrow('there is no such program');
  await expect(launch(['plain'], fields)).rejects.toThrow('not executable');
});

it('gives every line to a reader that comes after the exit', async () => {
  const { runtime, id } = await launch(['seq', '-f', '%099g', '1', '50000'], {}, { clock: createManualClock() });
  const stateOf = async () => (await runtime.list({ signal }))[0].instances[0].state;
  await vi.waitFor(async () => expect(await stateOf()).toBe('exited'), 25_000);
  let text = '';
  for await (const { data } of runtime.logs(id, { follow: true, signal })) text += data;
  expect(
    text
      .trimEnd()
      .split('\n')
      .findIndex((line, index) => Number(line) !== index + 1),
  ).toBe(-1);
  expect(text.length).toBe(5_000_000);
});

it('forwards a port of the host, and says when it is closed', async () => {
  const { runtime, sandboxId } = await launch(['sleep', '600']);
  const server = createServer((socket) => socket.end('hello')).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  const socket = await runtime.streams.dial(sandboxId, port, signal);
  expect(String(await once(socket, 'data'))).toBe('hello');
  socket.destroy();
  await once(server.close(), 'close');
  await expect(runtime.streams.dial(sandboxId, port, signal)).rejects.toThrow(/ECONNREFUSED/);
});
