import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync } from 'node:fs';
import { connect } from 'node:tls';
import { afterEach, expect, it } from 'vitest';
import { Agent, eventually, kubectl, LAB, NODE, NODE_IP, pki } from '../kit';
import { CLIENT, pending, removeRequests, SERVING, sign, writeBootstrapKubeconfig } from './signer.test-kit';

const SUBJECT = `O=system:nodes\nCN=system:node:${NODE}`;
const agent = new Agent();

afterEach(async () => {
  await agent.stop('SIGTERM');
  await removeRequests();
});

async function served() {
  const socket = connect({ host: NODE_IP, port: 10250, ca: pki('ca.crt') });
  await once(socket, 'secureConnect');
  const { fingerprint256 } = socket.getPeerX509Certificate();
  socket.destroy();
  return fingerprint256;
}

it('joins with a token, rotates its client certificate, and serves the one that the cluster issues', async () => {
  const folder = mkdtempSync(`${LAB}/node-`);
  const bootstrapper = await writeBootstrapKubeconfig(`${folder}/bootstrap`);
  agent.start({
    flags: [`--bootstrap-kubeconfig=${folder}/bootstrap`, `--kubeconfig=${folder}/config`, `--cert-dir=${folder}/pki`],
    config: { rotateCertificates: true, serverTLSBootstrap: true, tlsCertFile: '', tlsPrivateKeyFile: '' },
  });

  const first = await pending(CLIENT);
  expect(first.spec.username).toBe(bootstrapper);
  // With over 90% of its life behind it, it is due as soon as the agent looks.
  expect(await sign(first, { fromHours: -1, toHours: 100 / 3600 })).toMatchObject({ subject: SUBJECT });
  await agent.nodeReady();

  const serving = await pending(SERVING);
  await expect(served()).rejects.toThrow(/handshake failure/);
  const issued = await sign(serving);
  expect(issued).toMatchObject({ subject: SUBJECT, subjectAltName: `DNS:${NODE}, IP Address:${NODE_IP}` });
  await eventually('it is served', async () => (await served()) === issued.fingerprint256);

  const second = await pending(CLIENT);
  expect(second.spec.username).toBe(`system:node:${NODE}`);
  const { fingerprint256 } = await sign(second);
  const stored = () => new X509Certificate(readFileSync(`${folder}/pki/kubelet-client-current.pem`));
  await eventually('its successor is stored', () => stored().fingerprint256 === fingerprint256);
  const whoami = ['auth', 'whoami', '-o', 'jsonpath={.status.userInfo.username}'];
  expect(await kubectl('--kubeconfig', `${folder}/config`, ...whoami)).toBe(`system:node:${NODE}`);
  expect(agent.log()).not.toContain('PRIVATE KEY');
});
