import { join } from 'node:path';
import { CLUSTER_NODE } from '@podwright/contracts';
import { createKubeClient, KUBE_CLIENT } from '@podwright/kube-client';
import { expect, it } from 'vitest';
import { startApiServer } from '../../kube-client/src/api-server.test-kit';
import { until, writeKubeconfig } from '../../kube-client/src/client.test-kit';
import { fingerprintOf, setUp, storedAt } from './certificates.test-kit';
import { servingCertificate } from './serving-certificate';

const HOSTS = ['edge', '192.0.2.1'];

async function start(hosts, previous?) {
  previous?.host.stop();
  const server = await startApiServer();
  const kit = setUp(server);
  const { kubeconfig, folder } = writeKubeconfig(server.url);
  const certDirectory = previous?.certDirectory ?? join(folder, 'pki');
  let changed;
  const client = await createKubeClient({ kubeconfig }, kit.host);
  kit.host.provide(KUBE_CLIENT, client);
  kit.host.provide(CLUSTER_NODE, {
    get: () => ({ status: { addresses: hosts.map((address) => ({ address })) } }),
    follow: (listener) => (changed = listener),
  } as never);
  const plugin = servingCertificate({ certDirectory });
  await plugin.start(kit.host);
  const { current } = plugin.provides[0].get() as never;
  return {
    ...kit,
    certDirectory,
    served: () => current() && fingerprintOf(current().cert),
    /** A round trip: a request that was on its way has arrived. */
    settle: () => client.request('GET', '/api/v1/pods'),
    setHosts(next) {
      hosts = next;
      changed();
    },
  };
}

async function certified(hours?) {
  const node = await start(HOSTS);
  const request = await node.pending(1);
  expect(node.served()).toBeUndefined();
  const issued = node.sign(request, { purpose: 'server', hosts: HOSTS }, hours);
  await until(() => expect(node.host.logged.at(-1).message).toBe('Using a new serving certificate'));
  return { ...node, request, issued };
}

it('has nothing to serve until its request is signed, and asks no more after a restart', async () => {
  const { request, issued, ...first } = await certified();
  expect(request.spec).toMatchObject({
    signerName: 'kubernetes.io/kubelet-serving',
    usages: ['digital signature', 'server auth'],
  });
  expect([first.served(), storedAt(join(first.certDirectory, 'kubelet-server-current.pem'))]).toEqual([issued, issued]);
  const second = await start(HOSTS.toReversed(), first);
  await second.settle();
  expect([second.served(), second.requests()]).toEqual([issued, []]);
});

it('asks again for a new address, and serves the old certificate meanwhile', async () => {
  const node = await certified();
  node.setHosts([...HOSTS, '203.0.113.9']);
  const request = await node.pending(2);
  expect(node.served()).toBe(node.issued);
  const next = node.sign(request, { purpose: 'server' });
  await until(() => expect(node.served()).toBe(next));
});

it('waits for the Node to have an IP address', async () => {
  const node = await start(['edge']);
  await node.settle();
  expect(node.requests()).toEqual([]);
  node.setHosts(HOSTS);
  await node.pending(1);
});

it('asks for a successor between 70 and 90% of the validity', async () => {
  const node = await certified(1);
  await node.clock.advance(0.69 * 3_600_000);
  await node.settle();
  expect(node.requests()).toHaveLength(1);
  for (let percent = 69; percent < 90 && node.requests().length < 2; percent++) {
    await node.clock.advance(36_000);
    await node.settle();
  }
  await node.pending(2);
});
