import { execFile, execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { api, CLI, container, kubectl, LAB, NODE, Pod, PODS, ready, watchPods } from '../kit';
import { CLIENT, pending, removeRequests, sign, writeBootstrapKubeconfig } from './signer.test-kit';

const CRI = process.env.LAB_CRI;
const bin = mkdtempSync(`${LAB}/kubeadm-`);
const watching = new AbortController();

/** The lab has no systemd. This starts and stops `kubelet` as kubeadm's unit does. */
const SYSTEMCTL = `#!/bin/sh
stop() {
  pid=$(cat ${bin}/pid) && rm ${bin}/pid && kill $pid && while kill -0 $pid; do sleep 0.1; done
} 2>/dev/null
case $1 in
  stop) stop ;;
  restart)
    stop
    . /var/lib/kubelet/kubeadm-flags.env
    kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf \\
      --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS >>${LAB}/agent.log 2>&1 &
    echo $! >${bin}/pid ;;
esac
exit 0`;

async function kubeadm(args: string[], path = bin) {
  const env = { ...process.env, PATH: `${path}:${process.env.PATH}` };
  const { stdout, stderr } = await promisify(execFile)('kubeadm', [...args, '--cri-socket', CRI], { env });
  return stdout + stderr;
}

const containers = () =>
  execFileSync('ctr', ['-a', CRI.slice('unix://'.length), '-n', 'k8s.io', 'c', 'ls', '-q'], { encoding: 'utf8' });
const mounts = () => readFileSync('/proc/self/mounts', 'utf8').match(/ \/var\/lib\/kubelet\/\S+/g);

beforeAll(async () => {
  // kubeadm fills and empties this folder, which must not be the machine's.
  mkdirSync('/etc/kubernetes', { recursive: true });
  execFileSync('mount', ['-t', 'tmpfs', 'tmpfs', '/etc/kubernetes']);
  symlinkSync(CLI, `${bin}/kubelet`);
  writeFileSync(`${bin}/systemctl`, SYSTEMCTL, { mode: 0o755 });
  void watchPods(watching.signal);

  // What `kubeadm init` leaves in a cluster for those who join.
  const publish = (name, data) =>
    api('POST', '/api/v1/namespaces/kube-system/configmaps', { metadata: { name }, data });
  const cluster = { apiVersion: 'kubeadm.k8s.io/v1beta4', kind: 'ClusterConfiguration', kubernetesVersion: 'v1.34.3' };
  await publish('kubeadm-config', { ClusterConfiguration: JSON.stringify(cluster) });
  await publish('kubelet-config', { kubelet: readFileSync(process.env.LAB_NODE_CONFIG, 'utf8') });
  const names = ['kubeadm-config', 'kubelet-config', NODE].map((name) => `--resource-name=${name}`);
  await kubectl('create', 'clusterrole', 'joiner', '--verb=get', '--resource=configmaps,nodes', ...names);
  const user = await writeBootstrapKubeconfig(`${bin}/discovery`);
  await kubectl('create', 'clusterrolebinding', 'joiner', '--clusterrole=joiner', `--user=${user}`);
  await kubectl('delete', 'node', NODE, '--ignore-not-found');
});

afterAll(async () => {
  watching.abort();
  execFileSync(`${bin}/systemctl`, ['stop']);
  execFileSync('umount', ['/etc/kubernetes']);
  await api('DELETE', `${PODS}?gracePeriodSeconds=0`);
  await removeRequests();
  await kubectl('delete', 'node', NODE, '--ignore-not-found');
});

// The lab fails other checks, such as that for kernel modules. One that is ignored is still printed.
const JOIN = [`--discovery-file=${bin}/discovery`, '--ignore-preflight-errors=all'];

it.concurrent("does not pass kubeadm's check of the version under another name", async () => {
  const other = mkdtempSync(`${LAB}/kubeadm-`);
  writeFileSync(`${other}/kubelet`, `#!/bin/sh\nexec ${CLI} "$@"`, { mode: 0o755 });
  expect(await kubeadm(['join', 'phase', 'preflight', ...JOIN], `${other}:${bin}`)).toContain('WARNING KubeletVersion');
});

it.concurrent('is joined by kubeadm through a link named kubelet, and reset with no pod left', async () => {
  const [output] = await Promise.all([kubeadm(['join', ...JOIN]), pending(CLIENT).then(sign)]);
  expect(output).toContain('This node has joined the cluster');
  expect(output).not.toContain('KubeletVersion');
  expect((await api('GET', `/api/v1/nodes/${NODE}`)).status.nodeInfo.kubeletVersion).toMatch(/\+podwright$/);

  const pod = await Pod.create({ containers: [container('app')] });
  await pod.until('Ready', ready);
  expect([containers(), mounts()]).toEqual([expect.stringMatching(/\w/), expect.any(Array)]);

  // That phase would empty the machine's /var/lib/etcd.
  await kubeadm(['reset', '--force', '--skip-phases=remove-etcd-member']);
  expect([containers(), mounts(), readdirSync('/var/lib/kubelet')]).toEqual(['', null, []]);
});
