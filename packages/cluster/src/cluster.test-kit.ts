import { pod, testHost } from '@podwright/testing';
import { onTestFinished, vi } from 'vitest';
import { startApiServer } from '../../kube-client/src/api-server.test-kit';
import { advancing, until, writeKubeconfig } from '../../kube-client/src/client.test-kit';
import { joinCluster } from './join-cluster';

export { until };

export const boundPod = (metadata = {}) => pod({ nodeName: 'edge' }, metadata);

/**
 * The plugin as node `edge`, on a host whose pods the test plays. `arrange` runs before it starts. With `previous` it
 * takes the place of that agent.
 */
export async function startCluster(options = {}, arrange = (_) => {}, previous?) {
  previous?.host.stop();
  const server = previous?.server ?? (await startApiServer());
  if (previous) await until(() => server.watching(/./) === 0 || Promise.reject(new Error('still watching')));
  const runtime = { info: vi.fn(async () => ({ name: 'memory', version: '1' })), setPodCidr: vi.fn(async () => {}) };
  const node = { name: 'edge', ips: ['192.0.2.1'] };
  const cluster = joinCluster({ kubeconfig: writeKubeconfig(server.url).kubeconfig, ...options });
  const host = testHost({ node, runtime: runtime as never, previous: previous?.host, services: cluster.provides });
  onTestFinished(host.stop);
  const feed = { replace: vi.fn(), put: vi.fn(), remove: vi.fn() };
  await arrange({ server, runtime, host, cluster });
  await cluster.start(host);
  await cluster.sources[0].start(feed, host);
  const [sink] = cluster.statusSinks;
  return {
    host,
    clock: host.clock,
    signal: host.signal,
    server,
    cluster,
    runtime,
    feed,
    advanceUntil: advancing(host.clock),
    warnings: () =>
      host.logged
        .filter(({ level }) => level === 'warn')
        .map((line) => `${line.message} ${JSON.stringify(line.fields)}`),
    watching: () => until(() => server.watching(/pods|nodes/) === 2 || Promise.reject(new Error('not watching'))),
    async publish(manifest, status, { stage = 'active', source = 'api' } = {}) {
      await sink.publish(host.putPod(manifest, { status, source, stage: stage as never }), host.signal);
    },
    forget({ metadata }) {
      host.removePod(metadata.uid);
      sink.forget(metadata);
    },
    /** Two round trips on the shared connection: whatever was already on its way has arrived. */
    async settle() {
      await cluster.nodeTraits({ fresh: true });
      await cluster.nodeTraits({ fresh: true });
    },
  };
}
