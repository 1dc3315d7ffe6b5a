import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createManualClock, pod } from '@podwright/testing';
import { onTestFinished, vi } from 'vitest';
import { stringify } from 'yaml';
import { createApi } from './api/client';
import { authority, startApiServer } from './api-server.test-kit';
import { openCredentials } from './credentials/credentials';
import { joinCluster } from './join-cluster';
import { createScope } from './scope';

export const until = <T>(check: () => T) => vi.waitFor(check, { timeout: 20_000, interval: 1 });

export function testScope() {
  const clock = createManualClock();
  const warnings = [];
  const warn = (message, fields) => warnings.push(`${message} ${JSON.stringify(fields)}`);
  const log = { debug() {}, info() {}, warn, error: warn };
  const scope = createScope({ clock, log, signal: new AbortController().signal });
  onTestFinished(() => scope.end());
  /** Lets time pass, slowly enough for loopback to keep up, until `check` stops throwing. */
  const advanceUntil = (check, stepMs = 20) =>
    until(async () => {
      await clock.advance(stepMs);
      check();
    });
  return { ...scope, clock, warnings, advanceUntil };
}

/** A folder with a kubeconfig for this server, whose CA is in the file `ca.crt`. */
export function writeKubeconfig(server, { cluster = {}, user = {}, files = {} } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'podwright-cluster-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const write = (name, content) => writeFileSync(join(folder, name), content, { mode: 0o700 });
  const config = {
    'current-context': 'here',
    contexts: [{ name: 'here', context: { cluster: 'test', user: 'node' } }],
    clusters: [{ name: 'test', cluster: { server, 'certificate-authority': 'ca.crt', ...cluster } }],
    users: [{ name: 'node', user }],
  };
  const all = { 'ca.crt': authority.cert, config: stringify(config), ...files };
  for (const [name, content] of Object.entries(all)) write(name, content);
  return { kubeconfig: join(folder, 'config'), folder, write };
}

export async function connect(serverOptions = {}, configOptions = {}) {
  const server = await startApiServer(serverOptions);
  const scope = testScope();
  const config = writeKubeconfig(server.url, configOptions);
  const api = createApi(await openCredentials(config.kubeconfig, scope), scope, 'podwright/test');
  return { server, api, scope, ...scope, ...config };
}

export const boundPod = (metadata = {}) => pod({ nodeName: 'edge' }, metadata);

/** The plugin as node `edge`, on a host whose pods the test plays. `arrange` runs before it starts. */
export async function startCluster(options = {}, arrange = (_) => {}) {
  const server = await startApiServer();
  const scope = testScope();
  const runtime = { info: vi.fn(async () => ({ name: 'memory', version: '1' })), setPodCidr: vi.fn(async () => {}) };
  const views = new Map();
  const listeners = new Set<{ changed; removed }>();
  const sources = { reported: true };
  const pods = {
    isGone: (uid) => sources.reported && !views.has(uid),
    follow: (listener) => (listeners.add(listener), () => listeners.delete(listener)),
  };
  const feed = { replace: vi.fn(), put: vi.fn(), remove: vi.fn() };
  const host = { ...scope, node: { name: 'edge', ips: ['192.0.2.1'] }, runtime, pods } as never;
  const cluster = joinCluster({ kubeconfig: writeKubeconfig(server.url).kubeconfig, ...options });
  arrange({ server, runtime, sources });
  await cluster.start(host);
  await cluster.sources[0].start(feed, host);
  const [sink] = cluster.statusSinks;
  return {
    ...scope,
    server,
    cluster,
    runtime,
    feed,
    sources,
    watching: () => until(() => server.watching(/pods|nodes/) === 2 || Promise.reject(new Error('not watching'))),
    async publish(manifest, status, { stage = 'active', source = 'api' } = {}) {
      const view = { pod: { ...manifest, status }, source, stage, version: 1 } as never;
      views.set(manifest.metadata.uid, view);
      listeners.forEach((listener) => listener.changed(view));
      await sink.publish(view, scope.signal);
    },
    forget({ metadata }) {
      const view = views.get(metadata.uid);
      views.delete(metadata.uid);
      listeners.forEach((listener) => listener.removed(view));
      sink.forget(metadata);
    },
    /** Two round trips on the shared connection: whatever was already on its way has arrived. */
    async settle() {
      await cluster.nodeTraits({ fresh: true });
      await cluster.nodeTraits({ fresh: true });
    },
  };
}
