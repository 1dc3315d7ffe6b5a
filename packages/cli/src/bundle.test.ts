import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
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

  it.each(['probe --help', 'help probe'])("gives the prober's own help for %s", async (typed) => {
    expect(await bundled(workspace().folder, typed.split(' '))).toEqual({
      code: 0,
      said: expect.stringContaining('  -t, --timeout DURATION             wait'),
    });
  });
});
