// The lab's API server as its admin sees it, with the history of every pod.
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { now, pki, sleep } from './lab';

export const NAMESPACE = '/api/v1/namespaces/default';
export const PODS = `${NAMESPACE}/pods`;

/** The API server closes a connection that was idle for 90 s, which fails a request that takes it up just then. */
const IDLE_MS = 60_000;
const credentials = { ca: pki('ca.crt'), cert: pki('admin.crt'), key: pki('admin.key') };
const agent = new https.Agent({ keepAlive: true, timeout: IDLE_MS, ...credentials });

function open(method: string, path: string, body?: unknown, signal?: AbortSignal) {
  const headers = {
    'content-type': method === 'PATCH' ? 'application/strategic-merge-patch+json' : 'application/json',
  };
  return new Promise<IncomingMessage>((resolve, reject) => {
    https
      .request({ host: '127.0.0.1', port: 6443, method, path, agent, headers, signal }, resolve)
      .on('error', reject)
      .end(body && JSON.stringify(body));
  });
}

export async function api(method: string, path: string, body?: unknown) {
  const response = await open(method, path, body);
  const text = Buffer.concat(await response.toArray()).toString();
  if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${response.statusCode} ${text.slice(0, 300)}`);
  return response.headers['content-type']?.includes('json') ? JSON.parse(text) : text;
}

export async function kubectl(...args: string[]) {
  return (await promisify(execFile)('kubectl', args, { timeout: 60_000, maxBuffer: 1 << 26 })).stdout;
}

export const uniqueName = (prefix: string) => `${prefix}-${randomBytes(4).toString('hex')}`;

const histories = new Map();

/** Every version of the pod that `watchPods` has seen, as `{ at, pod, gone }`. */
export function history(name: string) {
  if (!histories.has(name)) histories.set(name, []);
  return histories.get(name);
}

/** A busy API server hangs up on a watcher that lags, so each watch takes up where the last one ended. */
export async function watchPods(signal?: AbortSignal) {
  let latest = 0;
  for (; !signal?.aborted; await sleep(0.2)) {
    try {
      const input = await open('GET', `${PODS}?watch=1&resourceVersion=${latest || ''}`, undefined, signal);
      for await (const line of createInterface({ input })) {
        const { type, object } = JSON.parse(line);
        // After its own restart, the API server no longer has the versions in between.
        if (object.code === 410) latest = 0;
        if (object.kind !== 'Pod') continue;
        latest = Math.max(latest, Number(object.metadata.resourceVersion));
        history(object.metadata.name).push({ at: now(), pod: object, gone: type === 'DELETED' });
      }
    } catch {
      // Some tests take the API server down on purpose.
    }
  }
}
