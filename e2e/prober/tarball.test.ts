import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, it } from 'vitest';

const folder = mkdtempSync(`${tmpdir()}/prober-tarball-`);
const BIN = `${folder}/node_modules/.bin/podwright-probe`;
const tool = (name) => resolve('node_modules/.bin', name);
const env = { ...process.env, npm_config_offline: 'true' };
const run = (file, args, cwd = folder) => promisify(execFile)(file, args, { cwd, env, timeout: 120_000 });
const PASSING = JSON.stringify({ exec: { command: ['true'] }, timeoutSeconds: 30 });
let packed;

async function script(name, source) {
  writeFileSync(`${folder}/${name}`, source);
  return run(process.execPath, [name]);
}

beforeAll(async () => {
  await run('npm', ['run', 'build'], 'packages/prober');
  [packed] = JSON.parse((await run('npm', ['pack', '--json', '--pack-destination', folder], 'packages/prober')).stdout);
  writeFileSync(`${folder}/package.json`, '{}');
  await run('npm', ['install', '--no-audit', `./${packed.filename}`]);
}, 180_000);

afterAll(() => rmSync(folder, { recursive: true, force: true }));

it('installs alone, and is under 150 kB even when unpacked', () => {
  expect(readdirSync(`${folder}/node_modules`).filter((name) => !name.startsWith('.'))).toEqual(['@podwright']);
  expect(readdirSync(`${folder}/node_modules/@podwright`)).toEqual(['prober']);
  expect(packed.unpackedSize).toBeLessThan(150_000);
});

it.concurrent('runs every example of its README', async () => {
  const readme = readFileSync(`${folder}/node_modules/@podwright/prober/README.md`, 'utf8');
  let printed = '';
  for (const [, language, source] of readme.matchAll(/^```(\w*)\n(.*?)^```/gms)) {
    expect(['js', 'sh']).toContain(language);
    printed += (await (language === 'js' ? script('example.mjs', source) : run('sh', ['-ec', source]))).stdout;
  }
  expect(printed).toMatch(/^success ok ok\n.*live: false.*bytes free.*both are up\n.*"healthy":false/s);
});

it.concurrent('works from CommonJS', async () => {
  const source = `require('@podwright/prober').probe(${PASSING}).then(({ status }) => console.log(status));`;
  expect((await script('common.cjs', source)).stdout).toBe('success\n');
});

it.concurrent("has types that check in a strict project with only Node's", async () => {
  const source = `
    import { monitor, probe, waitFor, type ProbeHandler, type ProbeReason } from '@podwright/prober';
    import { runProbeCommand } from '@podwright/prober/command';
    const mine: ProbeHandler = async (_options, { host }) => ({ status: 'success', output: host });
    export async function use(): Promise<[ProbeReason, number]> {
      await waitFor(['tcp://localhost:1', { handler: { name: 'mine' } }], { handlers: { mine } });
      for await (const { ready } of monitor({ readinessProbe: { grpc: { port: 1 } } })) if (ready) break;
      // @ts-expect-error A port is needed.
      void probe({ httpGet: {} });
      return [(await probe({ httpGet: { port: 1 } })).reason, await runProbeCommand([])];
    }`;
  for (const name of ['use.mts', 'use.cts']) writeFileSync(`${folder}/${name}`, source);
  const flags = ['--strict', '--noEmit', '--module', 'node16', '--lib', 'es2022', '--types', 'node'];
  const checked = run(tool('tsc'), [...flags, '--typeRoots', resolve('node_modules/@types'), 'use.mts', 'use.cts']);
  expect((await checked.catch((failure) => failure)).stdout).toBe('');
  await checked;
});

it.concurrent('leaves nothing that keeps a process alive after an abort or a break', async () => {
  const source = `
    import { once } from 'node:events';
    import { createServer } from 'node:net';
    import { monitor, probe, waitFor } from '@podwright/prober';

    const silent = createServer((socket) => socket.unref().on('error', () => {})).unref();
    await once(silent.listen(0, '127.0.0.1'), 'listening');
    const urls = ['http', 'https', 'h2c', 'grpc', 'grpcs'].map((scheme) => scheme + '://127.0.0.1:' + silent.address().port);
    const targets = [...urls.map((url) => ({ url })), { exec: { command: ['sleep', '600'] } }];
    const ends = targets.flatMap((target) => {
      const slow = { ...target, timeoutSeconds: 600 };
      const signal = AbortSignal.timeout(500);
      const read = async (leave, options) => {
        for await (const _ of monitor({ readinessProbe: slow }, options)) if (await leave?.()) break;
      };
      const later = () => new Promise((resolve) => setTimeout(resolve, 500, true));
      return [probe(slow, { signal }), waitFor(slow, { signal, timeoutMs: 600_000 }), read(undefined, { signal }), read(later)];
    });
    console.log((await Promise.allSettled(ends)).map(({ status }) => status[0]).join(''));`;
  expect((await script('abort.mjs', source)).stdout).toBe(`${'rrff'.repeat(6)}\n`);
});

it.concurrent.each(['SIGTERM', 'SIGINT', 'SIGHUP'])('hands %s to the command, and exits as it does', async (signal) => {
  const command = `process.on('${signal}', () => process.exit(42)); console.log('up'); setTimeout(() => {}, 60_000)`;
  const child = spawn(BIN, ['-q', PASSING, '--', process.execPath, '-e', command]);
  await once(child.stdout, 'data');
  child.kill(signal);
  expect(await once(child, 'exit')).toEqual([42, null]);
});

it.concurrent('ends a watch quietly when its reader has gone', async () => {
  const flip = { exec: { command: ['sh', '-c', 'rm flag || ! touch flag'] }, failureThreshold: 1 };
  const pipeline = '"$0" --watch -i 20ms --attempt-timeout 30s "$1" | head -n 1';
  expect(await run('sh', ['-c', pipeline, BIN, JSON.stringify(flip)])).toEqual({
    stdout: expect.stringContaining('unhealthy'),
    stderr: '',
  });
});
