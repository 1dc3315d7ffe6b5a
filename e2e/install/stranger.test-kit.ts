import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, expect } from 'vitest';

export const { version } = JSON.parse(readFileSync('package.json', 'utf8'));

// `npm run` and nx hand down the checkout's tools and settings, which someone who installs Podwright does not have.
const OF_THE_CHECKOUT =
  /^(FORCE_COLOR$|npm_(package_|lifecycle_|config_(ignore_scripts|save_exact|omit_lockfile|local_prefix)))/;
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !OF_THE_CHECKOUT.test(name))),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.endsWith('node_modules/.bin'))
    .join(delimiter),
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_prefer_offline: 'true',
};

/** An empty folder outside the checkout, and a way to run commands in it that gives their standard output. */
export function emptyFolder() {
  const path = mkdtempSync(join(tmpdir(), 'podwright-install-'));
  afterAll(() => rmSync(path, { recursive: true, force: true }), 60_000);
  return {
    path,
    write: (name: string, text: string) => writeFileSync(join(path, name), text),
    run: (file: string, ...args: string[]) =>
      promisify(execFile)(file, args, { cwd: path, env, timeout: 540_000 }).then(
        ({ stdout }) => stdout,
        ({ message, stdout }) => Promise.reject(new Error(`${message}\n${stdout}`)),
      ),
  };
}

// The container ends only after its probe has run, so a pod that succeeds has been probed too.
const POD = `apiVersion: v1
kind: Pod
metadata: { name: hello }
spec:
  restartPolicy: Never
  containers:
    - name: app
      image: busybox:1
      workingDir: FOLDER
      command: [sh, -c, 'until [ -e probed ]; do sleep 0.1; done; echo hello from a pod']
      readinessProbe: { exec: { command: [touch, probed] } }
`;

export async function expectToRunPods(folder: ReturnType<typeof emptyFolder>, command: string) {
  const podwright = (...args: string[]) => folder.run(join(folder.path, command), ...args);
  expect(await podwright('--version')).toContain(version);
  folder.write('pod.yaml', POD.replace('FOLDER', folder.path));
  const output = await podwright('run', '--runtime', 'process', '--output', 'json', 'pod.yaml');
  const lines = output
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(lines).toContainEqual(expect.objectContaining({ type: 'log', line: 'hello from a pod' }));
  expect(lines.findLast(({ type }) => type === 'status').pod.status.phase).toBe('Succeeded');
}
