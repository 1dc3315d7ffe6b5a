import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { mkdir, readFile, realpath, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Capabilities, ContainerConfig } from '@podwright/contracts';
import type { RuntimeFixture } from './fixture';
import { hasShell, textOf, type Check, type CheckContext } from './check-context';

export const needs =
  (capability?: keyof Capabilities) =>
  (fixture: RuntimeFixture): unknown =>
    hasShell(fixture) && 'logs' in fixture.runtime && (!capability || fixture.runtime.capabilities[capability]);

export async function outputOf(
  context: CheckContext,
  script: string,
  fields?: Partial<ContainerConfig>,
): Promise<string> {
  const id = await context.start(['sh', '-c', script], fields);
  await context.exited(id);
  return textOf(await context.logs(id), 'stdout');
}

/** What a container finds around it, asked of its shell. */
export const insideChecks: Check[] = [
  {
    name: 'passes arguments, variables and the working directory as they are',
    applies: needs(),
    async run(context) {
      const workingDir = context.runtime.capabilities.mounts ? '/tmp' : await realpath(context.directory);
      const fields = { args: ['name', 'a "b" $c'], env: { NOTE: 'x=y\n`é`' }, workingDir };
      const output = await outputOf(context, 'printf "%s|%s|%s\\n" "$1" "$NOTE" "$(pwd)"', fields);
      assert.equal(output, `a "b" $c|x=y\n\`é\`|${workingDir}\n`);
    },
  },
  {
    name: 'mounts folders, writable or not, and names the termination message file',
    applies: needs('mounts'),
    async run(context) {
      const [shared, message] = [join(context.directory, 'shared'), join(context.directory, 'message')];
      await Promise.all([mkdir(shared), writeFile(message, '')]);
      const output = await outputOf(context, 'echo hi >/rw/f; cat /ro/f; touch /ro/g || echo refused; echo bye >/end', {
        mounts: [
          { hostPath: shared, containerPath: '/rw', readOnly: false },
          { hostPath: shared, containerPath: '/ro', readOnly: true },
          { hostPath: message, containerPath: '/end', readOnly: false },
        ],
        spec: { name: 'app', terminationMessagePath: '/end' },
      });
      assert.equal(output, 'hi\nrefused\n');
      assert.equal((await context.observe())?.instances[0]?.terminationMessageFile, message);
      assert.equal(await readFile(message, 'utf8'), 'bye\n');
    },
  },
  {
    name: 'removes a folder in which a container has written as root',
    applies: (fixture) => needs('mounts')(fixture) && 'removeFolder' in fixture.runtime,
    async run(context) {
      const hostPath = join(context.directory, 'volume');
      await mkdir(hostPath);
      const mounts = [{ hostPath, containerPath: '/data', readOnly: false }];
      assert.equal(
        await outputOf(context, 'mkdir -m 700 /data/own && ls /data | tee /data/own/f', { mounts }),
        'own\n',
      );
      await context.runtime.removeFolder!(hostPath, context.signal);
      assert.equal(existsSync(hostPath), false);
    },
  },
  {
    name: 'gives a pod its host name, DNS settings and sysctls',
    applies: needs('podNetwork'),
    async run(context) {
      const dns = { servers: ['192.0.2.53'], searches: ['pods.test'], options: ['ndots:3'] };
      await context.sandbox({ hostname: 'shop', dns, sysctls: { 'net.ipv4.tcp_syncookies': '0' } });
      const output = await outputOf(context, 'hostname; cat /proc/sys/net/ipv4/tcp_syncookies /etc/resolv.conf');
      for (const line of ['shop', '0', 'nameserver 192.0.2.53', 'search pods.test', 'options ndots:3']) {
        assert.ok(output.split('\n').includes(line), `No line "${line}" in:\n${output}`);
      }
    },
  },
  {
    name: 'applies users, groups, capabilities and a read-only root',
    applies: needs('securityContext'),
    async run(context) {
      const security = {
        runAsUser: 1234,
        runAsGroup: 2345,
        supplementalGroups: [3456],
        readOnlyRootFilesystem: true,
        allowPrivilegeEscalation: false,
        capabilities: { drop: ['ALL'], add: ['KILL'] },
      };
      const script = 'cat /proc/self/status; touch /tmp/f || echo read-only';
      const output = await outputOf(context, script, { security });
      const expected = [/^Uid:\s1234/m, /^Gid:\s2345/m, /^Groups:.*3456/m, /^NoNewPrivs:\s1/m, /^CapBnd:\s0+20$/m];
      for (const pattern of [...expected, /^read-only$/m]) assert.match(output, pattern);
    },
  },
  {
    name: "shows a container its own processes alone, or its target's too",
    applies: needs('securityContext'),
    async run(context) {
      const pidTarget = await context.serve();
      assert.equal(await outputOf(context, 'echo $$', { name: 'alone' }), '1\n');
      assert.match(await outputOf(context, 'cat /proc/1/cmdline; echo', { name: 'debug', pidTarget }), /sleep 600/);
    },
  },
  {
    name: 'lets the containers of a pod share their processes',
    applies: needs('securityContext'),
    async run(context) {
      await context.sandbox({ namespaces: { network: 'pod', ipc: 'pod', pid: 'pod' } });
      await context.serve();
      assert.match(await outputOf(context, 'cat /proc/[0-9]*/cmdline; echo', { name: 'peer' }), /sleep 600/);
    },
  },
  {
    name: 'says OOMKilled when it first shows the exit of a container that outgrew its memory',
    applies: needs('resourceLimits'),
    async run({ start, exited }) {
      // The pause lets the runtime begin to watch for the kill. The loop is bounded in case no limit holds.
      const hog = 'sleep 1; s=0123456789abcdef; for i in $(seq 24); do s=$s$s; done';
      const { exit } = await exited(await start(['sh', '-c', hog], { resources: { memoryBytes: 24 * 1024 * 1024 } }));
      assert.deepEqual([exit?.code, exit?.reason], [137, 'OOMKilled']);
    },
  },
];
