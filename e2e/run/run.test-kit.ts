import { execFileSync, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, cpSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { backend, CLI, eventually, LAB, RUNTIME_FLAGS } from '../kit/lab';
import { NODE_IMAGE } from '../kit/node-image';

export const pod = (name: string, spec: object, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name, ...metadata },
  spec,
});

export const deployment = (name: string, spec: object, replicas = 1) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name },
  spec: { replicas, selector: { matchLabels: { app: name } }, template: { metadata: { labels: { app: name } }, spec } },
});

export const service = (name: string, spec = {}) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name },
  spec: { selector: { app: name }, ports: [{ port: 80, targetPort: 8080 }], ...spec },
});

export const toYaml = (documents: object[]) => documents.map((document) => JSON.stringify(document)).join('\n---\n');

interface Options extends SpawnOptions {
  cli?: string;
  input?: string;
}

function spawnCommand(argv: string[], { cli = CLI, input = '', ...options }: Options) {
  const child = spawn(process.execPath, [cli, ...argv], options);
  const output = { out: '', err: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.out += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.err += text));
  // A command need not read its input.
  child.stdin.on('error', () => {}).end(input);
  return { child, output, exited: once(child, 'close').then(([code]) => code) };
}

/** Commands that share a folder for their state and their sockets, and that end with the test. */
export function session(
  { onTestFinished },
  { folder = mkdtempSync(`${LAB}/run-`), ...options }: Options & { folder?: string } = {},
) {
  const own = {
    PODWRIGHT_SOCKET_DIR: `${folder}/sockets`,
    PODWRIGHT_HELPER_IMAGE: NODE_IMAGE,
    HOME: folder,
    TMPDIR: folder,
  };
  const env = { ...process.env, ...own, ...options.env };
  function start(argv: string[], more: Options = {}) {
    const command = spawnCommand(argv, { ...options, ...more, env });
    onTestFinished(async () => {
      command.child.kill('SIGTERM');
      await command.exited;
    });
    return command;
  }
  return {
    folder,
    start,
    async podwright(...argv: string[]) {
      const { output, exited } = start(argv);
      return { code: await exited, ...output };
    },
    run(documents: object[], flags = RUNTIME_FLAGS) {
      const input = toYaml(documents);
      const { child, output, exited } = start(['run', ...flags, '--output', 'json', '-'], { input });
      const objects = (type: string) =>
        output.out
          .split('\n')
          .slice(0, -1)
          .map((line) => JSON.parse(line))
          .filter((object) => object.type === type);
      const latest = () => objects('status').at(-1)?.pod;
      const logs = () => objects('log').map(({ container, line }) => `${container}: ${line}`);
      const wait = <T>(what: string, check: () => T) =>
        eventually(what, check, 120).catch((error) => {
          throw new Error(`${error.message}\n${output.err}\n${JSON.stringify(latest()?.status)}`);
        });
      return {
        child,
        output,
        exited,
        latest,
        logs,
        until: (check) =>
          wait(String(check), () =>
            objects('status')
              .map((object) => object.pod)
              .find(check),
          ),
        logged: (line: string) => wait(line, () => logs().includes(line)),
      };
    },
  };
}

/** A session of a user who is not root, and may use Docker. */
export function unprivilegedSession(test) {
  const NOBODY = 65534;
  // This user can open neither the lab's folder nor, perhaps, the checkout.
  const folder = mkdtempSync('/run/podwright-user-');
  test.onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync(dirname(CLI), `${folder}/dist`, { recursive: true });
  writeFileSync(`${folder}/package.json`, '{"type":"module"}');
  chmodSync(`${folder}/dist`, 0o755);
  chownSync(folder, NOBODY, NOBODY);
  const { gid } = statSync(process.env.DOCKER_HOST.replace('unix://', ''));
  const options = { folder, cwd: folder, cli: `${folder}/dist/${basename(CLI)}`, uid: NOBODY, gid };
  return { ...session(test, options), stateFolder: `${folder}/podwright-${NOBODY}` };
}

/** How many containers the daemon has for a pod, running or not, its sandbox included. */
export function containersOf({ metadata: { uid } }) {
  const label = 'io.kubernetes.pod.uid';
  const [command, ...args] =
    backend === 'docker'
      ? ['docker', 'ps', '-aq', '--filter', `label=${label}=${uid}`]
      : [
          'ctr',
          '-a',
          process.env.LAB_CRI.replace('unix://', ''),
          '-n',
          'k8s.io',
          'containers',
          'ls',
          '-q',
          `labels."${label}"==${uid}`,
        ];
  return execFileSync(command, args, { encoding: 'utf8' }).split('\n').filter(Boolean).length;
}
