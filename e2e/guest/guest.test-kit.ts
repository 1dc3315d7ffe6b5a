// The node in the guest, as `boot` has laid it out.
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll, afterEach, beforeAll, expect, vi } from 'vitest';
import { parse } from 'yaml';
import { api, eventually, LAB, NODE, phase, Pod, PODS, ready, status, watchPods } from '../kit';

/** How long anything may take. The guest is slow, and nothing here is timed. */
export const SLOW = 180;
export const MiB = 2 ** 20;
export const CGROUPS = '/sys/fs/cgroup';

/** Runs a script as root in the guest, and gives its output. Rejects if one of its commands fails. */
export async function sh(script: string) {
  const socket = connect(2222, '10.200.0.2').setTimeout(SLOW * 1000, () => socket.destroy(new Error('no answer')));
  socket.write(`(set -e\n${script}\n) </dev/null 2>&1; printf '\\n%s' $?; exit\n`);
  const [, output, code] = /^(.*)\n(\d+)$/s.exec(await text(socket)) ?? [];
  if (code !== '0') throw new Error(`${script}\nended with ${code}: ${output}`);
  return output.trim();
}

export const write = (path: string, content: string) => sh(`cat >${path} <<'END'\n${content}\nEND`);

export const bootId = () =>
  eventually('the guest is up', () => sh('cat /proc/sys/kernel/random/boot_id'), SLOW, 1).catch((error) => {
    throw new Error(`${error.message}\n${readFileSync(`${LAB}/guest.log`, 'utf8')}`);
  });

/** The lines of these files of a cgroup, by name. */
export async function controlsOf(cgroup: string, files: string[]) {
  const lines = await sh(`cd ${CGROUPS}${cgroup}; grep -H . ${files.join(' ')}`);
  return Object.fromEntries(lines.split('\n').map((line) => line.split(':')));
}

export const containerIdOf = (pod: Pod) => status(pod.current, 'main').containerID.split('://')[1];

/** From the root of the hierarchy. */
export const containerCgroupOf = (pod: Pod) =>
  sh(`cd ${CGROUPS}; find kubepods* -type d -name '*${containerIdOf(pod)}*' -printf /%p`);

export async function readyPod(spec) {
  const pod = await Pod.create(spec);
  await pod.until('Ready', (version) => ready(version) || phase('Failed')(version), SLOW);
  expect(pod.current.status).toMatchObject({ phase: 'Running' });
  return pod;
}

export async function deletePods(pods: Pod[]) {
  await Promise.all(pods.map((pod) => pod.delete().then(() => pod.gone(SLOW))));
  const uids = pods.map(({ current }) => `-e ${current.metadata.uid.replaceAll('-', '.')}`).join(' ');
  const traces = `find ${CGROUPS} /run/systemd -type d -o -name '*.slice'; ls /var/lib/kubelet/pods; cat /proc/mounts`;
  const units = 'systemctl list-units --all --plain --no-legend';
  const check = async () => expect(await sh(`{ ${traces}; ${units}; } | grep ${uids} || true`)).toBe('');
  await vi.waitFor(check, { timeout: SLOW * 1000, interval: 1000 });
}

export const fromAgent = (path: string) => api('GET', `/api/v1/nodes/${NODE}/proxy${path}`);

/** Lays `config` over the lab's KubeletConfiguration, for both agents. */
export const configure = (config: object) =>
  write(
    '/var/lib/kubelet/config.yaml',
    JSON.stringify({
      ...parse(readFileSync(process.env.LAB_NODE_CONFIG, 'utf8')),
      containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
      staticPodPath: '/etc/kubernetes/manifests',
      cgroupDriver: 'systemd',
      cgroupsPerQOS: true,
      enforceNodeAllocatable: ['pods'],
      oomScoreAdj: undefined,
      ...config,
    }),
  );

/** Resolves once an agent has renewed the Lease since this call, and the Node is Ready. */
export async function nodeReady() {
  const since = Date.now();
  const check = async () => {
    const { status } = await api('GET', `/api/v1/nodes/${NODE}`);
    const lease = await api('GET', `/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${NODE}`);
    const isReady = status.conditions.some((c) => c.type === 'Ready' && c.status === 'True');
    return isReady && Date.parse(lease.spec.renewTime) >= since;
  };
  await eventually('the node is Ready', check, SLOW, 0.5);
}

/** Starting either agent's unit stops the other's. */
export async function startAgent(unit: 'podwright' | 'kubelet' = 'podwright') {
  await sh(`systemctl restart ${unit}`);
  await nodeReady();
}

/** Leaves no agent, and no cgroup of one. There must be no pod. */
export const stopAgents = () =>
  sh(`systemctl stop podwright kubelet
      if systemctl -q is-active kubepods.slice; then systemctl stop kubepods.slice; fi
      rm -rf /run/systemd/system.control/kubepods*
      find ${CGROUPS} -depth -type d -path '*/kubepods*' -delete`);

const containerdConfig = (driver: string) => `version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "lab.test/pause:1"
  cni = { bin_dir = "/usr/lib/cni", conf_dir = "/etc/cni/net.d" }
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
  options = { SystemdCgroup = ${driver === 'systemd'} }`;

/** Gives this file or `describe` a node with no pod and no agent, and containerd on the configuration's cgroup driver. */
export function useNode(config: { cgroupDriver?: string; [field: string]: unknown } = {}) {
  const watching = new AbortController();
  beforeAll(async () => {
    void watchPods(watching.signal);
    await bootId();
    await configure(config);
    await write('/etc/containerd/config.toml', containerdConfig(config.cgroupDriver ?? 'systemd'));
    await sh('systemctl restart containerd');
  });
  afterEach(async ({ task }) => {
    if (task.result?.state !== 'fail') return;
    console.log(task.result.errors[0].diff ?? '', await sh('journalctl -n 30 -u podwright -o cat'));
  });
  afterAll(async () => {
    await sh('rm -f /etc/kubernetes/manifests/*; systemctl start podwright');
    await api('DELETE', `${PODS}?gracePeriodSeconds=1`);
    await eventually('no pod is left', async () => (await api('GET', PODS)).items.length === 0, SLOW, 0.5);
    watching.abort();
    await stopAgents();
  });
}
