// Fields that need the runtime's help. containerd has them from version 2, and says so in the Node's status.
import { execFileSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { beforeAll, expect, it } from 'vitest';
import { api, container, eventually, LAB, NODE, phase, Pod, status, useAgent } from '../kit';

useAgent();
// The lab covers parts of /proc, and the kernel lets a user namespace mount one only while another is in full view.
beforeAll(() => {
  const point = mkdtempSync(`${LAB}/proc-`);
  execFileSync('mount', ['-t', 'proc', 'proc', point]);
  return () => void execFileSync('umount', [point]);
});

async function outputOf(script, fields, spec = {}) {
  const pod = await Pod.create({
    restartPolicy: 'Never',
    containers: [container('app', `(${script}) >/dev/termination-log 2>&1`, fields)],
    ...spec,
  });
  const refusal = async () => (await pod.events()).find(({ type }) => type === 'Warning');
  const outcome = await eventually(
    'it ends or is refused',
    async () => phase('Succeeded')(pod.current) || (await refusal()),
  );
  return outcome === true ? status(pod.current, 'app').state.terminated.message : `refused: ${outcome.message}`;
}

async function declared() {
  const { features, runtimeHandlers } = (await api('GET', `/api/v1/nodes/${NODE}`)).status;
  return { ...features, ...runtimeHandlers?.find(({ name }) => !name)?.features };
}

it.concurrent('runs a pod in a user namespace, with its volumes, or refuses it', async () => {
  const volumeMounts = [{ name: 'v', mountPath: '/v' }];
  const spec = { hostUsers: false, volumes: [{ name: 'v', emptyDir: {} }] };
  const output = await outputOf(
    'cat /proc/self/uid_map && touch /v/file && stat -c %u /v/file',
    { volumeMounts },
    spec,
  );
  expect(output).toMatch(
    (await declared()).userNamespaces ? /^ +0 +[1-9]\d{4,} +65536\n0\n$/ : /^refused: .*(hostUsers|user namespace)/,
  );
});

it.concurrent("leaves out the image's groups under Strict, or refuses it", async () => {
  const securityContext = { runAsUser: 0, runAsGroup: 0, supplementalGroups: [7], supplementalGroupsPolicy: 'Strict' };
  const output = await outputOf('id -G', {}, { securityContext });
  expect(output).toMatch(
    (await declared()).supplementalGroupsPolicy ? /^0 7\n$/ : /^refused: .*(supplementalGroupsPolicy|Strict)/,
  );
});

it.concurrent('makes the mounts under a recursive read-only one read-only too, or refuses it', async () => {
  const volumeMounts = [{ name: 'v', mountPath: '/v', readOnly: true, recursiveReadOnly: 'Enabled' }];
  const spec = { volumes: [{ name: 'v', hostPath: { path: '/var' } }] };
  const output = await outputOf('grep " /v/log " /proc/self/mounts', { volumeMounts }, spec);
  expect(output).toMatch((await declared()).recursiveReadOnlyMounts ? / \/v\/log tmpfs ro,/ : /^refused: .*recursive/i);
});
