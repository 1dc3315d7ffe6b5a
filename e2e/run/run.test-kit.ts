import { execFileSync, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { backend, CLI, eventually, LAB, RUNTIME_FLAGS } from '../kit/lab';

export const pod = (name: string, spec: object, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name, ...metadata },
  spec,
});

interface Options extends SpawnOptions {
  cli?: string;
  input?: string;
}

function start(argv: string[], { cli = CLI, input = '', ...options }: Options) {
  const child = spawn(process.execPath, [cli, ...argv], options);
  const output = { out: '', err: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.out += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.err += text));
  child.stdin.end(input);
  return { child, output, exited: once(child, 'close').then(([code]) => code) };
}

/** Commands that share a folder for their state and their sockets, and that end with the test. */
export function session(
  { onTestFinished },
  { folder = mkdtempSync(`${LAB}/run-`), ...options }: Options & { folder?: string } = {},
) {
  const env = { ...process.env, PODWRIGHT_SOCKET_DIR: `${folder}/sockets`, HOME: folder, TMPDIR: folder };
  return {
    folder,
    async podwright(...argv: string[]) {
      const { output, exited } = start(argv, { ...options, env });
      return { code: await exited, ...output };
    },
    run(documents: object[], flags = RUNTIME_FLAGS) {
      const input = documents.map((document) => JSON.stringify(document)).join('\n---\n');
      const { child, output, exited } = start(['run', ...flags, '--output', 'json', '-'], { ...options, env, input });
      onTestFinished(async () => {
        child.kill('SIGTERM');
        await exited;
      });
      const objects = (type: string) =>
        output.out
          .split('\n')
          .slice(0, -1)
          .map((line) => JSON.parse(line))
          .filter((object) => object.type === type);
      const latest = () => objects('status').at(-1)?.pod;
      const logs = () => objects('log').map(({ container, line }) => `${container}: ${line}`);
      const wait = <T>(what: string, check: () => T) =>
        eventually(what, check).catch((error) => {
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
