import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { bundle, scratchFolder } from '../../tests/standalone.test-kit';
import { backend, eventually, LAB, pki } from '../kit/lab';
import { container, IDLE, ready, status } from '../kit/specs';

const folder = scratchFolder();
const PORT = 10260;

async function get(path: string) {
  const tls = { cert: pki('admin.crt'), key: pki('admin.key'), rejectUnauthorized: false, agent: false };
  const [response] = await once(https.get(`https://127.0.0.1:${PORT}${path}`, tls), 'response');
  return text(response);
}
const pods = async () => JSON.parse(await get('/pods')).items;

it('runs what its URL lists, serves the logs, and keeps the pod through a crash of its own', async () => {
  await bundle({ edge: 'examples/edge-agent.ts' }, folder);
  let listed = [{ metadata: { name: 'sensor' }, spec: { containers: [container('app', `echo hello; ${IDLE}`)] } }];
  const fleet = createServer((_, response) => response.end(JSON.stringify(listed)));
  await once(fleet.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void fleet.close());

  const rootDir = mkdtempSync(`${LAB}/edge-`);
  const settings = {
    rootDir,
    runtime: backend,
    containerRuntimeEndpoint: process.env.LAB_CRI,
    podInfraContainerImage: 'lab.test/pause:1',
    cgroupsPerQOS: false,
    address: '127.0.0.1',
    port: PORT,
    healthzPort: 0,
    authentication: { x509: { clientCAFile: `${LAB}/pki/ca.crt` } },
  };
  function start() {
    const args = [`${folder}/edge.mjs`, `http://127.0.0.1:${fleet.address().port}`, JSON.stringify(settings)];
    const child = spawn(process.execPath, args, { stdio: 'inherit' });
    const exited = once(child, 'exit');
    const stop = (signal) => (child.kill(signal), exited);
    onTestFinished(() => stop('SIGKILL'));
    return { stop };
  }
  const readyPod = () => eventually('the pod is Ready', async () => (await pods()).find(ready));

  const first = start();
  const before = await readyPod();
  await eventually('its log is served', async () => (await get('/containerLogs/default/sensor/app')) === 'hello\n');
  expect(readdirSync(`${rootDir}/podwright/checkpoints`)).toContain(`${before.metadata.uid}.json`);
  expect(JSON.parse(await get('/configz')).kubeletconfig.port).toBe(PORT);

  await first.stop('SIGKILL');
  const second = start();
  expect(status(await readyPod(), 'app')).toMatchObject({
    containerID: status(before, 'app').containerID,
    restartCount: 0,
  });

  listed = [];
  await eventually('the pod is gone', async () => (await pods()).length === 0);
  await eventually('its folder is removed', () => readdirSync(`${rootDir}/pods`).length === 0);
  expect(await second.stop('SIGTERM')).toEqual([0, null]);
});
