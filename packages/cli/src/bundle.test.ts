import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { manifest, sh, workspace } from './command.test-kit';

// Outside the repository, where no node_modules can make up for what the bundle lacks.
const built = mkdtempSync(join(tmpdir(), 'pw-bundle-'));

beforeAll(async () => {
  const cwd = fileURLToPath(new URL('../../..', import.meta.url));
  await promisify(execFile)('npm', ['run', '-s', 'build', '--', '--out-dir', built], { cwd });
  writeFileSync(join(built, 'package.json'), '{ "type": "module" }');
}, 120_000);
afterAll(() => rmSync(built, { recursive: true, force: true }));

async function bundled(folder: string, argv: string[], env = {}) {
  const child = spawn(process.execPath, [join(built, 'cli.js'), ...argv], {
    env: { PATH: process.env.PATH, HOME: folder, TMPDIR: folder, PODWRIGHT_SOCKET_DIR: `${folder}/sockets`, ...env },
  });
  onTestFinished(() => void child.kill());
  let said = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (said += text));
  const [code] = await once(child, 'close');
  return { code, said };
}

const job = (name: string, annotations = {}) =>
  manifest(name, { restartPolicy: 'Never', containers: [sh('app', 'true')] }, { annotations });

/** Stands in for a daemon that has nothing, and can make nothing. Gives the variables that lead to it. */
async function emptyDocker(folder: string, info = {}) {
  const daemon = createServer(({ url }, response) => {
    response.setHeader('api-version', '1.44').setHeader('content-type', 'application/json');
    if (url.includes('/events')) response.flushHeaders();
    else if (/\/(containers|images)\/json/.test(url)) response.end('[]');
    else if (/\/(_ping|version|info)\b/.test(url)) response.end(JSON.stringify({ ApiVersion: '1.44', ...info }));
    else response.writeHead(404).end('{"message":"no such thing"}');
  });
  await once(daemon.listen(`${folder}/docker.sock`), 'listening');
  onTestFinished(() => void daemon.close().closeAllConnections());
  return { DOCKER_HOST: `unix://${folder}/docker.sock` };
}

// In a bundle, `import()` of a CommonJS module has only `default`. The other tests, which load source, cannot see that.
describe('the bundled command', () => {
  it('reads a YAML configuration', async () => {
    const { folder, file } = workspace();
    const config = file(
      'config.yaml',
      'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: many',
    );
    const flags = ['--runtime=process', `--root-dir=${folder}`, '--enable-server=false', `--config=${config}`];
    expect(await bundled(folder, ['agent', ...flags])).toEqual({ code: 2, said: expect.stringContaining('maxPods') });
  });

  it('compiles CEL, and reads a pod probe in YAML', async () => {
    const { folder, file } = workspace();
    const pods = file(
      'pods.yaml',
      job('cel', { 'podwright/readiness-expression': 'ready.app' }),
      job('yaml', { 'podwright/pod-readiness-probe': 'tcpSocket:\n  port: 80' }),
    );
    expect(await bundled(folder, ['validate', pods])).toEqual({ code: 0, said: '2 valid pods.\n' });
  });

  it('calls Docker through dockerode', async () => {
    const { folder, file } = workspace();
    const daemon = createServer(({ url }, response) => {
      if (/\/(_ping|version)$/.test(url)) response.setHeader('api-version', '1.44').end('{"ApiVersion":"1.44"}');
      else response.writeHead(500, { 'content-type': 'application/json' }).end('{"message":"past the handshake"}');
    });
    await once(daemon.listen(`${folder}/docker.sock`), 'listening');
    onTestFinished(() => void daemon.close());
    const argv = ['run', '--runtime=docker', file('pod.yaml', job('job'))];
    expect(await bundled(folder, argv, { DOCKER_HOST: `unix://${folder}/docker.sock` })).toEqual({
      code: 1,
      said: expect.stringContaining('past the handshake'),
    });
  });

  it("loads neither client-node nor gRPC as a cluster's node on Docker", async () => {
    const { folder, file } = workspace();
    const api = createServer((_, response) => response.writeHead(503).end());
    await once(api.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void api.close());
    const kubeconfig = {
      clusters: [{ name: 'c', cluster: { server: `http://127.0.0.1:${api.address().port}` } }],
      users: [{ name: 'u', user: { token: 't' } }],
      contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
      'current-context': 'x',
    };
    const config = `apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\npodLogsDir: ${folder}/logs`;
    const quit = `export default { name: 'quit', start: () => void setTimeout(() => process.kill(process.pid), 500) };`;
    const argv = [
      ...['agent', '--runtime=docker', `--root-dir=${folder}/root`, '--enable-server=false', '--node-ip=127.0.0.1'],
      `--kubeconfig=${file('kubeconfig', JSON.stringify(kubeconfig))}`,
      `--config=${file('config.yaml', config)}`,
      `--plugin=${file('quit.mjs', quit)}`,
    ];
    // The coverage report names every script that was loaded.
    const env = { ...(await emptyDocker(folder)), NODE_V8_COVERAGE: `${folder}/coverage` };
    expect(await bundled(folder, argv, env)).toEqual({ code: 0, said: expect.stringContaining('Stopping') });
    const report = readdirSync(`${folder}/coverage`).map((name) => readFileSync(`${folder}/coverage/${name}`, 'utf8'));
    const isLoaded = (marker) => {
      const chunks = readdirSync(built).filter(
        (name) => name.endsWith('.js') && readFileSync(join(built, name), 'utf8').includes(marker),
      );
      expect(chunks, marker).not.toEqual([]);
      return chunks.some((name) => report.some((text) => text.includes(`/${name}"`)));
    };
    // The first is Podwright's own, the next client-node's, and the last that of grpc-js.
    expect(['KubeletReady', 'idp-issuer-url', 'GRPC_VERBOSITY'].map(isLoaded)).toEqual([true, false, false]);
  });

  it("keeps a run's files under the home folder when Docker is in a virtual machine", async () => {
    const { folder, file } = workspace();
    const env = await emptyDocker(folder, { OperatingSystem: 'Docker Desktop' });
    const { said } = await bundled(
      folder,
      ['run', '--runtime=docker', '--timeout=1s', file('pod.yaml', job('job'))],
      env,
    );
    expect(existsSync(`${folder}/.cache/podwright/runs`), said).toBe(true);
  });

  it.each(['probe --help', 'help probe'])("gives the prober's own help for %s", async (typed) => {
    expect(await bundled(workspace().folder, typed.split(' '))).toEqual({
      code: 0,
      said: expect.stringMatching(/ -t, --timeout DURATION +wait/),
    });
  });
});

describe('the process', () => {
  const cli = join(built, 'cli.js');
  const run = promisify(execFile);
  const alone = (folder) => [
    '--runtime=process',
    `--root-dir=${folder}/root`,
    '--enable-server=false',
    '--node-ip=127.0.0.1',
  ];

  it('is the agent through a link named kubelet, with a version that kubeadm can read', async () => {
    const link = join(workspace().folder, 'kubelet');
    symlinkSync(cli, link);
    expect((await run(process.execPath, [link, '--version'])).stdout).toMatch(/^Kubernetes v1\.\d+\.\d+\+podwright\n$/);
    await expect(run(process.execPath, [link, '--max-pods=many'])).rejects.toMatchObject({
      code: 2,
      stderr: expect.stringContaining('must be a whole number'),
    });
  });

  it.each([
    [() => ['--version'], 0, 'podwright'],
    [(_, pods) => ['validate', pods], 0, '1 valid pod'],
    [(folder, pods) => ['run', '--runtime=process', `--root-dir=${folder}`, pods], 0, 'job'],
    [(folder) => ['agent', ...alone(folder), `--plugin=${folder}/quit.mjs`], 0, 'Stopping'],
    [(folder) => ['agent', ...alone(folder), '--config=k.yaml'], 2, 'working folder'],
  ])('needs its working folder only for a relative path (%#)', async (argvOf, code, text) => {
    const { folder, file } = workspace();
    file('quit.mjs', `export default { name: 'quit', start: () => void process.kill(process.pid) };`);
    const argv = [process.execPath, cli, ...argvOf(folder, file('pod.yaml', job('job')))];
    const script = 'mkdir gone && cd gone && rmdir ../gone && exec "$@" 2>&1';
    const env = { PATH: process.env.PATH, PODWRIGHT_SOCKET_DIR: `${folder}/sockets` };
    const result = await run('sh', ['-c', script, 'sh', ...argv], { cwd: folder, env }).catch((error) => error);
    expect([result.code ?? 0, result.stdout]).toEqual([code, expect.stringContaining(text)]);
  });

  it('ends at SIGTERM while a file call never returns', async () => {
    const { folder, file } = workspace();
    await run('mkfifo', [`${folder}/silent`]);
    const plugin = file(
      'hung.mjs',
      `import { readFile } from 'node:fs/promises';
      export default { name: 'hung', start() { readFile('${folder}/silent'); process.kill(process.pid); } };`,
    );
    expect(await bundled(folder, ['agent', ...alone(folder), `--plugin=${plugin}`])).toEqual({
      code: null,
      said: expect.stringContaining('Stopping'),
    });
  });

  // `script` gives the agent a terminal, and stops reading it when its own output is full.
  it.each(['pipe', 'terminal'])(
    'keeps running, and stops at a signal, when the %s of its log is not read',
    async (kind) => {
      const { folder, file } = workspace();
      const plugin = file(
        'loud.mjs',
        `import { writeFileSync } from 'node:fs';
      export default { name: 'loud', start({ log }) {
        for (let count = 0; count < 2000; count++) log.info('x'.repeat(1000));
        setImmediate(() => writeFileSync('${folder}/pid', String(process.pid)));
        process.on('exit', (code) => writeFileSync('${folder}/exit', String(code)));
      } };`,
      );
      const command = ['exec', process.execPath, cli, 'agent', ...alone(folder), `--plugin=${plugin}`].join(' ');
      const argv = kind === 'pipe' ? ['sh', '-c', command] : ['script', '-qc', command, '/dev/null'];
      const child = spawn(argv[0], argv.slice(1), { env: { PATH: process.env.PATH, PODWRIGHT_SOCKET_DIR: folder } });
      onTestFinished(() => void child.kill('SIGKILL'));
      const written = (name) =>
        vi.waitUntil(() => existsSync(`${folder}/${name}`) && readFileSync(`${folder}/${name}`, 'utf8'), 20_000);
      process.kill(Number(await written('pid')));
      expect(await written('exit')).toBe('0');
    },
  );
});

describe("a run's output", () => {
  function start(pod, redirect = '') {
    const { folder, file } = workspace();
    const script = `exec "$@" run --runtime process ${file('pod.yaml', pod(folder))} ${redirect}`;
    const child = spawn('sh', ['-c', script, 'sh', process.execPath, join(built, 'cli.js')], {
      env: { PATH: process.env.PATH, TMPDIR: folder, PODWRIGHT_SOCKET_DIR: `${folder}/sockets` },
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    return { child, folder, exited: once(child, 'exit').then(([code]) => code) };
  }
  const podOf = (script, fields) =>
    manifest('job', { restartPolicy: 'Never', containers: [sh('app', script, fields)] });

  it('is whole for a reader that begins only after the job has ended', async () => {
    const { child, folder, exited } = start((at) => podOf(`seq -f %099g 1 50000; touch ${at}/done`));
    await vi.waitUntil(() => existsSync(`${folder}/done`), 20_000);
    const lines = (await text(child.stdout)).match(/(?<=│ ).*/g);
    expect([await exited, lines.length]).toEqual([0, 50_000]);
    expect(lines.findIndex((line, index) => line !== String(index + 1).padStart(99, '0'))).toBe(-1);
  });

  it(
    'holds up neither probes nor SIGTERM while nothing reads it, and counts what is lost',
    { timeout: 60_000 },
    async () => {
      const probe = (at) => ({
        exec: { command: ['sh', '-c', `test -e ${at}/full && echo >>${at}/probed; true`] },
        periodSeconds: 1,
      });
      const script = (at) => `trap "touch ${at}/stopped; exit" TERM; seq 90000; touch ${at}/full; sleep 600 & wait`;
      const { child, folder, exited } = start((at) =>
        podOf(script(at), { livenessProbe: { ...probe(at), timeoutSeconds: 20 } }),
      );
      await vi.waitUntil(() => existsSync(`${folder}/probed`) && statSync(`${folder}/probed`).size >= 2, 20_000);
      child.kill('SIGTERM');
      expect([await text(child.stderr), await exited]).toEqual([expect.stringMatching(/Dropped \d{5} lines/), 0]);
      expect(existsSync(`${folder}/stopped`)).toBe(true);
    },
  );

  it.runIf(existsSync('/dev/full'))('is an error if it cannot be written', async () => {
    const { child, exited } = start(() => podOf('echo hello'), '>/dev/full');
    expect([await text(child.stderr), await exited]).toEqual([
      expect.stringMatching(/Cannot write to standard output: ENOSPC/),
      1,
    ]);
  });

  it('ends the run quietly if its reader leaves', async () => {
    const { child, exited } = start(() => podOf('while :; do echo up; sleep 0.05; done'));
    await once(child.stdout, 'data');
    child.stdout.destroy();
    expect([await text(child.stderr), await exited]).toEqual([expect.not.stringContaining('error'), 0]);
  });
});
