import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { container, pod, ROLES, startNode } from './node.test-kit';

// The real handlers, against a real server. The clock stands still while a request is out, so nothing can time out.
const REAL = { probeHandlers: {} };
const until = (check) => vi.waitFor(check, { timeout: 20_000, interval: 2 });

async function serve() {
  const requests = [];
  const server = createServer(({ url, headers }, response) => {
    requests.push(`${headers['user-agent'].split('/')[0]} ${url}`);
    const location = new URL(url, 'http://pod').searchParams.get('to');
    if (location) response.writeHead(302, { location }).end('Found');
    else response.writeHead(500).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  return { requests, port, get: (path, scheme) => ({ httpGet: { host: '127.0.0.1', port, path, scheme } }) };
}

describe.each(ROLES)('%s', (_, place) => {
  const start = (fields, prober) => startNode(pod(place(container('app', fields))), { ...REAL, prober });

  async function probedOnce(action) {
    const node = await start({ livenessProbe: { ...action, failureThreshold: 1 } });
    await node.wait(10);
    await until(() => expect(node.probedAt('liveness')).toHaveLength(1));
    await node.wait(0);
    return node;
  }

  it('is restarted when a redirect on the same host leads to a failure', async () => {
    const server = await serve();
    const node = await probedOnce(server.get('/?to=/healthz'));
    expect(server.requests).toEqual(['kube-probe /?to=/healthz', 'kube-probe /healthz']);
    expect(node.said('Unhealthy')).toEqual(['Liveness probe failed: HTTP probe failed with statuscode: 500']);
    expect(node.restartCounts().app).toBe(1);
  });

  it('passes with a warning when a redirect leads to another host', async () => {
    const server = await serve();
    const node = await probedOnce(server.get(`/?to=http://localhost:${server.port}/`));
    expect(server.requests).toHaveLength(1);
    expect(node.said('ProbeWarning')).toEqual([
      'Liveness probe warning: Probe terminated redirects, Response body: Found',
    ]);
    expect(node.restartCounts().app).toBe(0);
  });

  it.each(['HTTP', 'HTTPS'])('sends its %s hooks, and takes any status code', async (scheme) => {
    const server = await serve();
    const lifecycle = { postStart: server.get('/?msg=start', scheme), preStop: server.get('/?msg=stop', scheme) };
    const node = await start({ lifecycle });
    await until(() => expect(node.isReady()).toBe(true));
    await node.delete();
    await until(() => expect(node.status().phase).toBe('Succeeded'));
    expect(server.requests).toEqual(['kube-lifecycle /?msg=start', 'kube-lifecycle /?msg=stop']);
    // This server speaks no TLS.
    const warnings = node.events.filter(({ type }) => type === 'Warning').map(({ reason }) => reason);
    expect(warnings).toEqual(scheme === 'HTTP' ? [] : ['LifecycleHTTPFallback', 'LifecycleHTTPFallback']);
  });

  it('reaches no other host with a probe or a hook, where the node confines them to the pod', async () => {
    const server = await serve();
    const fields = { readinessProbe: server.get('/'), lifecycle: { preStop: server.get('/') } };
    const node = await start(fields, { probeHosts: 'pod-only' });
    await node.wait(10);
    await node.delete();
    expect(node.said('Unhealthy')[0]).toMatch(/errored.*"127.0.0.1" is not an address of the pod/);
    expect(node.said('FailedPreStopHook')).toHaveLength(1);
    expect(server.requests).toEqual([]);
  });
});
