import { copyFileSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { afterEach, beforeEach, expect, it } from 'vitest';
import {
  Agent,
  api,
  backend,
  condition,
  eventually,
  IMAGE,
  kubectl,
  LAB,
  NAMESPACE,
  NODE,
  NODE_IP,
  pki,
  uniqueName,
} from '../kit';

const NODE_PATH = `/api/v1/nodes/${NODE}`;
const LEASE_PATH = `/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${NODE}`;
const agent = new Agent();

// Taints are set at registration and a pod CIDR can never be changed, so each test has a Node of its own.
const deleteNode = async () => {
  await kubectl('delete', 'node', NODE, '--ignore-not-found');
  await kubectl('delete', 'lease', NODE, '-n', 'kube-node-lease', '--ignore-not-found');
};
beforeEach(deleteNode);
afterEach(async () => {
  await agent.stop('SIGTERM');
  await deleteNode();
});

function writeKubeconfig(user: object, cluster = {}) {
  const folder = mkdtempSync(`${LAB}/credentials-`);
  const server = { server: 'https://127.0.0.1:6443', 'certificate-authority': '../pki/ca.crt', ...cluster };
  const config = {
    'current-context': 'lab',
    contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'node' } }],
    clusters: [{ name: 'lab', cluster: server }],
    users: [{ name: 'node', user }],
  };
  writeFileSync(`${folder}/config`, JSON.stringify(config));
  return { folder, flags: ['--kubeconfig', `${folder}/config`] };
}

it('registers with its labels, taints, addresses and capacity, and keeps its status and Lease current', async () => {
  const flags = ['--node-labels', 'example.com/zone=a', '--register-with-taints', 'edge=yes:NoSchedule'];
  agent.start({ flags, config: { maxPods: 42, nodeLeaseDurationSeconds: 4 } });
  await agent.nodeReady();
  const node = await api('GET', NODE_PATH);
  expect(node.metadata.labels).toMatchObject({ 'example.com/zone': 'a', 'kubernetes.io/os': 'linux' });
  expect(node.spec.taints).toContainEqual({ key: 'edge', value: 'yes', effect: 'NoSchedule' });
  expect(node.status.addresses).toContainEqual({ type: 'InternalIP', address: NODE_IP });
  expect(node.status.capacity.pods).toBe('42');
  expect(Number(node.status.capacity.cpu)).toBeGreaterThanOrEqual(availableParallelism());
  expect(node.status.nodeInfo.containerRuntimeVersion).toMatch(backend === 'cri' ? /^containerd:/ : /^docker:/);
  for (const type of ['MemoryPressure', 'DiskPressure', 'PIDPressure'])
    expect(condition(node, type).status).toBe('False');

  const { spec: first } = await api('GET', LEASE_PATH);
  const renewed = await eventually(
    'the Lease is renewed',
    async () => {
      const lease = await api('GET', LEASE_PATH);
      return lease.spec.renewTime > first.renewTime && lease;
    },
    8,
  );
  expect(renewed.metadata.ownerReferences).toMatchObject([{ kind: 'Node', uid: node.metadata.uid }]);

  const conditions = [{ type: 'Ready', status: 'Unknown', reason: 'NodeStatusUnknown' }];
  await api('PATCH', `${NODE_PATH}/status`, {
    status: { conditions, addresses: [{ type: 'ExternalIP', address: '192.0.2.1' }] },
  });
  await eventually('Ready again', async () => condition(await api('GET', NODE_PATH), 'Ready').status === 'True', 8);
  expect((await api('GET', NODE_PATH)).status.addresses).toEqual(node.status.addresses);
});

it("lists its images, raises the kubelet's events, and tells an operator's resources from a kubelet's", async () => {
  await api('POST', '/api/v1/nodes?fieldManager=kubelet', { metadata: { name: NODE, labels: { a: 'b' } } });
  const advertise = (manager, capacity) =>
    api('PATCH', `${NODE_PATH}/status?fieldManager=${manager}`, { status: { capacity } });
  await advertise('kubelet', { 'example.com/gpu': '1', 'hugepages-16Gi': '16Gi' });
  await advertise('kubectl', { 'example.com/dongle': '4' });
  await kubectl('delete', 'events', '--field-selector', 'involvedObject.kind=Node');
  agent.start();
  await agent.nodeReady();
  const { capacity, allocatable, images } = (await api('GET', NODE_PATH)).status;
  for (const resources of [capacity, allocatable]) {
    expect(resources).toMatchObject({ 'example.com/gpu': '0', 'example.com/dongle': '4' });
    expect(resources).not.toHaveProperty('hugepages-16Gi');
  }
  expect(images).toContainEqual({ names: expect.arrayContaining([IMAGE]), sizeBytes: expect.any(Number) });
  await eventually('kubectl describes them', async () =>
    /Starting[^]*NodeReady/.test(await kubectl('describe', 'node')),
  );
});

it.runIf(backend === 'cri')('passes the pod CIDR to the runtime', async () => {
  // containerd says this when it is given a range and has no template to put it in.
  const told = () => readFileSync(`${LAB}/containerd.log`, 'utf8').split('No cni config template is specified').length;
  const before = told();
  agent.start();
  await agent.nodeReady();
  expect(told()).toBe(before);
  await api('PATCH', NODE_PATH, { spec: { podCIDR: '10.88.0.0/16' } });
  await eventually('containerd is told', () => told() > before, 8);
});

it('joins with a certificate from an exec plugin, and a server name', async () => {
  const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: './login', interactiveMode: 'Never' };
  const { folder, flags } = writeKubeconfig({ exec }, { 'tls-server-name': NODE });
  const status = { clientCertificateData: String(pki('node.crt')), clientKeyData: String(pki('node.key')) };
  writeFileSync(`${folder}/answer`, JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', status }));
  writeFileSync(`${folder}/login`, `#!/bin/sh\ncat ${folder}/answer`, { mode: 0o700 });
  agent.start({ flags });
  await agent.nodeReady();
});

it('picks up a token file that is rotated', async () => {
  const name = uniqueName('joiner');
  await api('POST', `${NAMESPACE}/serviceaccounts`, { metadata: { name } });
  await kubectl('create', 'clusterrolebinding', name, '--clusterrole=system:node', `--serviceaccount=default:${name}`);
  const { folder, flags } = writeKubeconfig({ tokenFile: 'token' });
  writeFileSync(`${folder}/token`, 'expired');
  agent.start({ flags });
  await eventually('it is refused', () => /answered 401/.test(agent.log()));
  writeFileSync(`${folder}/token`, await kubectl('create', 'token', name));
  await agent.nodeReady();
  await kubectl('delete', 'clusterrolebinding', name);
});

it('picks up a certificate that is rotated', async () => {
  const { folder, flags } = writeKubeconfig({ 'client-certificate': 'current.crt', 'client-key': 'current.key' });
  const use = (name) =>
    ['crt', 'key'].forEach((end) => copyFileSync(`${LAB}/pki/${name}.${end}`, `${folder}/current.${end}`));
  // The cluster's CA signed this one too, but it has no rights.
  use('server');
  agent.start({ flags });
  await eventually('it is refused', () => /answered 403/.test(agent.log()));
  use('node');
  await agent.nodeReady();
});
