import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createManualClock } from '@podwright/testing';
import { onTestFinished } from 'vitest';
import { identify } from './containers/labels';
import { dockerRuntime } from './docker-runtime';

export const ID = 'a'.repeat(64);
export const POD = { name: 'web', namespace: 'shop', uid: 'u1' };
export const NEVER = '0001-01-01T00:00:00Z';

export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'podwright-docker-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

export const refuse = (status, message) => (response) => response.writeHead(status).end(JSON.stringify({ message }));

/**
 * A daemon that holds one running container, and a runtime on it. A route, keyed as `GET /containers/ID/json`, is a
 * value to send as JSON or a function that answers.
 */
export async function fakeDaemon(options = {}) {
  const { name, labels } = identify('node', { kind: 'instance', pod: POD, name: 'app', attempt: 0, sandboxId: 's' });
  const state = { Status: 'running', Running: true, StartedAt: '2030-01-01T00:00:01Z', FinishedAt: NEVER };
  const routes = {
    'GET /version': { Version: '20.10.24', ApiVersion: '1.41' },
    'GET /_ping': 'OK',
    'GET /info': {},
    'GET /containers/json': [{ Id: ID, Names: [`/${name}`], Labels: labels, State: 'running' }],
    'GET /containers/ID/json': {
      Id: ID,
      Name: `/${name}`,
      Created: '2030-01-01T00:00:00Z',
      Config: { Labels: labels },
      State: state,
    },
  };
  const requests = [];
  const server = createServer(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, 'http://docker');
    const route = `${request.method} ${pathname.replace(/^\/v1\.\d+/, '').replace(ID, 'ID')}`;
    requests.push({ route, query, url: request.url, headers: request.headers, body: await text(request) });
    const answer = routes[route] ?? refuse(404, 'no such thing');
    response.setHeader('Api-Version', routes['GET /version'].ApiVersion);
    if (typeof answer === 'function') answer(response);
    else response.end(JSON.stringify(answer));
  });
  const endpoint = join(tempFolder(), 'docker.sock');
  await once(server.listen(endpoint), 'listening');

  const clock = createManualClock();
  const plugin = dockerRuntime({ endpoint, clock, env: {}, ...options });
  const ended = new AbortController();
  onTestFinished(() => {
    ended.abort();
    plugin.stop();
    server.close().closeAllConnections();
  });
  const sent = (route) => requests.filter((request) => request.route === route);
  return { runtime: plugin.runtime, signal: ended.signal, endpoint, clock, routes, state, requests, sent };
}
