import { testHost } from '@podwright/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createPlanStore } from '../plan';
import { app, longRunning, planOf, service } from '../stack.test-kit';
import { firstPodOf } from '../workloads/pods';
import { loopbackServices } from './loopback-services';
import { SERVICE_NETWORK } from './network';
import { publishedPorts } from './published-ports';
import { askTcp, tcpServer } from './servers.test-kit';

const web = (port) =>
  longRunning('Deployment', 'web', {}, { containers: [app({ ports: [{ name: 'http', containerPort: port }] })] });

async function start(documents, requests = []) {
  const plan = createPlanStore(await planOf(documents, { podNetwork: false }));
  const plugins = [loopbackServices(plan), publishedPorts(plan, requests)];
  const host = testHost({ services: plugins[0].provides });
  onTestFinished(async () => {
    host.stop();
    for (const plugin of plugins) await plugin.stop();
  });
  for (const plugin of plugins) await plugin.start(host);
  const pod = firstPodOf(plan.get().workloads[0]);
  const setReady = (status) =>
    host.putPod(pod, { status: { phase: 'Running', podIP: '127.0.0.1', conditions: [{ type: 'Ready', status }] } });
  return { plan, host, pod, setReady, ports: () => plugins[1].list().map(({ hostPort }) => hostPort) };
}

describe('a published port', () => {
  it('leads to Ready pods alone, by the name of the target port', async () => {
    const { port } = await tcpServer('web');
    const documents = [web(port), service('web', { ports: [{ name: 'www', port: 11_081, targetPort: 'http' }] })];
    const { ports, setReady } = await start(documents, [{ service: 'web', port: 'www', hostPort: 0 }]);
    setReady('True');
    expect(await askTcp({ port: ports()[0] }, '!')).toBe('web!');
    setReady('False');
    await expect(askTcp({ port: ports()[0] })).rejects.toThrow();
  });

  it('is opened unasked for a LoadBalancer, elsewhere if its port is taken, and closed when the Service goes', async () => {
    const [taken, target] = await Promise.all([tcpServer('stranger'), tcpServer('web')]);
    const exposed = service('web', { type: 'LoadBalancer', ports: [{ port: taken.port, targetPort: 'http' }] });
    const { plan, host, pod, ports, setReady } = await start([web(target.port), exposed]);
    const [port] = ports();
    setReady('True');
    expect(await askTcp({ port })).toBe('web');
    expect(JSON.stringify(host.logged)).toContain(`is at 127.0.0.1:${port}`);
    expect(await host.use(SERVICE_NETWORK).servicesFor(pod)).toMatchObject([
      { spec: { clusterIP: '127.0.0.1', ports: [{ port }] } },
    ]);
    plan.set(await planOf([web(target.port)], { podNetwork: false }));
    await vi.waitUntil(() => ports().length === 0, 20_000);
  });

  it("is the pod's own where that listens on the Service's port", async () => {
    const { ports } = await start([web(11_082), service('web', { type: 'NodePort', ports: [{ port: 11_082 }] })]);
    expect(ports()).toEqual([11_082]);
  });

  it.each([
    [{ service: 'wbe', port: '80' }, 'This run has no Service wbe. It has: web.'],
    [{ service: 'web', port: '81' }, 'Service web has no port 81. It has: 80.'],
    [{ service: 'web', port: '80', hostPort: 11_083 }, 'one of the pods uses that port'],
  ])('is refused for %j', async (request, message) => {
    const documents = [web(11_083), service('web', { ports: [{ port: 80, targetPort: 'http' }] })];
    await expect(start(documents, [request])).rejects.toMatchObject({
      code: 'invalid-argument',
      message: expect.stringContaining(message),
    });
  });

  it('is refused if the port that was asked for is taken', async () => {
    const { port: hostPort } = await tcpServer('stranger');
    await expect(start([web(1), service('web')], [{ service: 'web', port: '80', hostPort }])).rejects.toThrow(
      'EADDRINUSE',
    );
  });
});
