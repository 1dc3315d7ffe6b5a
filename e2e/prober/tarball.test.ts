import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { afterAll, beforeAll, expect, it } from 'vitest';

const folder = mkdtempSync(`${tmpdir()}/prober-tarball-`);
const BIN = `${folder}/node_modules/.bin/podwright-probe`;
const tool = (name) => resolve('node_modules/.bin', name);
const env = { ...process.env, npm_config_offline: 'true' };
const run = (file, args, cwd = folder) => promisify(execFile)(file, args, { cwd, env, timeout: 120_000 });
const PASSING = JSON.stringify({ exec: { command: ['true'] }, timeoutSeconds: 30 });
const MODELS = resolve('node_modules/@kubernetes/client-node/dist/gen/models');
let packed;

async function script(name, source) {
  writeFileSync(`${folder}/${name}`, source);
  return run(process.execPath, [name]);
}

beforeAll(async () => {
  await run('npm', ['run', 'build:libraries', '--', 'prober'], '.');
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
  expect(printed).toMatch(
    /^success ok ok\n.*live: false.*got "DOWN".*gone unhealthy refused.*bytes free.*both are up\n.*"healthy":false/s,
  );
});

const USE = `(async () => {
  const server = net.createServer((socket) => socket.once('data', (bytes) => socket.end(bytes[0] === 42 ? '+PONG\\r\\n' : 'HTTP/1.1 401 No\\r\\n\\r\\n')));
  await new Promise((done) => server.listen(0, '127.0.0.1', done));
  const at = '127.0.0.1:' + server.address().port;
  const targets = [${PASSING}, at, 'redis://' + at, 'http://' + at, 'file:package.json', () => true];
  await waitFor(targets, { expect: { status: 401 }, timeoutMs: 60_000 });
  const pool = monitorPool({ probe: { failureThreshold: 1 } });
  pool.add('db', 'postgres://127.0.0.1:1');
  for await (const { name, health } of pool) if (!console.log(name, health)) break;
  server.close();
})();`;
const IMPORTS = "import net from 'node:net'; import { monitorPool, waitFor } from '@podwright/prober';";

it.concurrent.each([
  ['use.cjs', "const net = require('node:net'), { monitorPool, waitFor } = require('@podwright/prober');"],
  ['use.mjs', IMPORTS],
])('works from %s', async (name, imports) => {
  expect((await script(name, imports + USE)).stdout).toBe('db unhealthy\n');
});

it.concurrent('works inside a bundle that is an ES module', async () => {
  const stdin = { contents: IMPORTS + USE, resolveDir: folder };
  await build({ stdin, bundle: true, platform: 'node', format: 'esm', outfile: `${folder}/bundle.mjs` });
  expect((await run(process.execPath, ['bundle.mjs'])).stdout).toBe('db unhealthy\n');
});

it.concurrent('prints its version', async () => {
  expect((await run(BIN, ['--version'])).stdout).toBe(`${packed.version}\n`);
});

it.concurrent("has types that check in a strict project with only Node's", async () => {
  const source = `
    import { monitor, monitorPool, probe, waitFor, type ProbeHandler, type ProbeReason } from '@podwright/prober';
    import { runProbeCommand } from '@podwright/prober/command';
    import { V1ContainerPort, V1Probe } from './models.cjs';
    const mine: ProbeHandler = async (_options, { host }) => ({ status: 'success', output: host });
    export async function use(): Promise<[ProbeReason, number]> {
      await waitFor(['tcp://localhost:1', { handler: { name: 'mine' } }], { handlers: { mine } });
      for await (const { ready } of monitor({ readinessProbe: { grpc: { port: 1 } } })) if (ready) break;
      await waitFor([':1', ({ signal }) => !signal.aborted], { intervalMs: 50, expect: { status: [200, '4xx'], body: /ok/ } });
      const [spec, ports] = [new V1Probe(), [new V1ContainerPort()]];
      await Promise.all([probe(spec, { ports }), waitFor(spec), waitFor([{ ...spec, periodMilliseconds: 50 }])]);
      monitor({ livenessProbe: spec, readinessProbe: undefined });
      monitorPool({ probe: spec }).add('a', spec);
      // @ts-expect-error A port is needed.
      void probe({ httpGet: {} });
      return [(await probe({ httpGet: { port: 1 } })).reason, await runProbeCommand([])];
    }`;
  // The library is an ES module, which a CommonJS file can take only types from.
  const model = (name) => `import('${MODELS}/${name}.js', { with: { 'resolution-mode': 'import' } }).${name}`;
  const models = ['V1Probe', 'V1ContainerPort'].map((name) => `export const ${name}: new () => ${model(name)};`);
  writeFileSync(`${folder}/models.d.cts`, models.join('\n'));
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
