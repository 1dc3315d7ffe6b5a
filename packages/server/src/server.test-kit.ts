import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type ContainerStatus, type PodView, type Provision, type Routes, type Runtime } from '@podwright/contracts';
import { createManualClock, pod, testHost } from '@podwright/testing';
import { onTestFinished, vi } from 'vitest';
import { kubeletServer, type KubeletServerOptions } from './index';
import { createCertificate, type CertificateOptions } from '@podwright/x509';

export const DAY_MS = 86_400_000;

/** OpenSSL checks a certificate against the real time. */
export const certificate = (request: Partial<CertificateOptions>) =>
  createCertificate({
    purpose: 'client',
    commonName: 'test',
    notBefore: Date.now() - DAY_MS,
    notAfter: Date.now() + DAY_MS,
    ...request,
  });

export function folder() {
  const path = mkdtempSync(join(tmpdir(), 'podwright-server-'));
  onTestFinished(() => rmSync(path, { recursive: true }));
  const write = (name: string, text: string) => {
    writeFileSync(join(path, name), text);
    return join(path, name);
  };
  return { path, write };
}

/** The pod `default/web`, whose container `app` runs as instance `c1` in sandbox `s1`. */
export function webPod(app: Partial<ContainerStatus> = {}): PodView {
  const status = {
    name: 'app',
    state: { running: {} },
    lastState: {},
    ready: true,
    restartCount: 0,
    image: '',
    imageID: '',
    containerID: 'test://c1',
    ...app,
  };
  return {
    pod: { ...pod({}, { uid: 'u1' }), status: { phase: 'Running', containerStatuses: [status] } },
    source: 'api',
    version: 1,
    stage: 'active',
    sandbox: { id: 's1', attempt: 0, state: 'ready', createdAt: 0, ips: [], hostNetwork: false, annotations: {} },
  };
}

interface Setting extends Partial<KubeletServerOptions> {
  runtime?: Partial<Runtime>;
  pods?: PodView[];
  routes?: Routes;
  services?: Provision[];
}

/** A server on loopback that lets anyone do anything, unless told otherwise. It stops with the test. */
export async function startServer({ runtime = {}, pods = [webPod()], routes, services, ...options }: Setting = {}) {
  const clock = createManualClock(Date.now());
  const warnings: string[] = [];
  const host = testHost({ clock, node: { name: 'node-1', ips: ['127.0.0.1', 'fd00::7'] }, runtime, routes, services });
  host.log.warn = (message) => void warnings.push(message);
  // Several of these may share a UID.
  host.pods.list = () => pods;
  const server = kubeletServer({
    address: '127.0.0.1',
    port: 0,
    authentication: { anonymous: true },
    authorization: 'AlwaysAllow',
    ...options,
  });
  await server.start!(host);
  onTestFinished(() => server.stop!());
  const port = server.ports().https!;

  const send = (path: string, { body, ...more }: https.RequestOptions & { body?: Uint8Array } = {}) =>
    https.request({ host: '127.0.0.1', port, path, agent: false, rejectUnauthorized: false, ...more }).end(body);
  async function get(path: string, more?: https.RequestOptions) {
    const [response] = await once(send(path, more), 'response');
    return {
      status: response.statusCode,
      headers: response.headers,
      body: Buffer.concat(await response.toArray()).toString(),
    };
  }
  return { server, port, clock, warnings, send, get };
}

export type TestServer = Awaited<ReturnType<typeof startServer>>;

export const spdyHeaders = (protocol = 'v4.channel.k8s.io') => ({
  Connection: 'Upgrade',
  Upgrade: 'SPDY/3.1',
  'X-Stream-Protocol-Version': protocol,
});

export const until = (check: () => unknown) => vi.waitUntil(check, { timeout: 20_000, interval: 2 });
