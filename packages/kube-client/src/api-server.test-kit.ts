import { once } from 'node:events';
import { createSecureServer } from 'node:http2';
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { createCertificate } from '@podwright/x509';
import { onTestFinished } from 'vitest';

const validity = { notBefore: Date.now() - 3_600_000, notAfter: Date.now() + 3_600_000 };
export const authority = createCertificate({ purpose: 'authority', commonName: 'test-ca', ...validity });
export const certificate = (commonName, hosts = ['127.0.0.1'], issuer = authority) =>
  createCertificate({ purpose: 'server', commonName, hosts, issuer, ...validity });
export const intermediate = (commonName) =>
  createCertificate({ purpose: 'authority', commonName, issuer: authority, ...validity });

/** Listens on loopback until the test ends. */
export async function listen(server) {
  const sockets = new Set<import('node:net').Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const drop = () => sockets.forEach((socket) => socket.destroy());
  onTestFinished(() => {
    server.close();
    drop();
  });
  return { port: server.address().port, sockets, drop };
}

const MERGE_KEYS = { conditions: 'type', podIPs: 'ip', hostIPs: 'ip', addresses: 'type', ownerReferences: 'uid' };

/** A strategic merge, for the fields that a node writes. */
export function merge(target, patch, field?: string) {
  if (typeof patch !== 'object') return patch;
  if (!Array.isArray(patch)) {
    const merged = { ...target };
    for (const [name, value] of Object.entries(patch)) {
      if (value === null) delete merged[name];
      else merged[name] = merge(merged[name], value, name);
    }
    return merged;
  }
  const key = MERGE_KEYS[field];
  if (!key || !target || patch.some((item) => item.$patch === 'replace')) return patch.filter((item) => !item.$patch);
  const others = target.filter((old) => !patch.some((item) => item[key] === old[key]));
  const old = (item) => target.find((each) => each[key] === item[key]);
  return [...others, ...patch.filter((item) => !item.$patch).map((item) => merge(old(item), item))];
}

const ROUTE = /^\/(?:api\/v1|apis\/[^/]+\/v1)(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?/;

/** Enough of an API server for a node: lists, watches, creates, patches and deletes objects of any resource. */
export async function startApiServer({
  http1 = false,
  hosts = ['127.0.0.1'],
  maxStreams = 100,
  issuer = authority,
} = {}) {
  const objects = new Map();
  const history = [];
  const watches = new Set<{ selects; response; path }>();
  const requests = [];
  let rules = [];
  let oldest = 0;

  const keyOf = (resource, { namespace = '', name }) => `${resource}/${namespace}/${name}`;
  const tell = (watch, { resource, type, object }) =>
    watch.selects(resource, object) && watch.response.write(`${JSON.stringify({ type, object })}\n`);
  function commit(resource, type, given) {
    const resourceVersion = String(history.length + 1);
    const metadata = { ...given.metadata, uid: given.metadata.uid ?? `uid-${resourceVersion}`, resourceVersion };
    const event = { resource, type, object: { ...given, metadata } };
    if (type === 'DELETED') objects.delete(keyOf(resource, metadata));
    else objects.set(keyOf(resource, metadata), event.object);
    history.push(event);
    if (!mock.muted) watches.forEach((watch) => tell(watch, event));
    return event.object;
  }

  function serve({ method, path, query, body }, response) {
    const [, namespace, resource, name] = ROUTE.exec(path);
    if (body?.metadata?.generateName) body.metadata.name = body.metadata.generateName + requests.length;
    const found = objects.get(keyOf(resource, { namespace, name: name ?? body?.metadata?.name }));
    if (method === 'POST') {
      return found
        ? [409]
        : [201, commit(resource, 'ADDED', merge(body, { metadata: { ...(namespace && { namespace }) } }))];
    }
    if (name) {
      if (!found) return [404];
      const expected = body?.preconditions ?? body?.metadata ?? {};
      if (['uid', 'resourceVersion'].some((key) => expected[key] && expected[key] !== found.metadata[key]))
        return [409];
      if (method === 'GET') return [200, found];
      return [
        200,
        method === 'PATCH' ? commit(resource, 'MODIFIED', merge(found, body)) : commit(resource, 'DELETED', found),
      ];
    }
    const [section, field, value] = query.fieldSelector?.split(/[.=]/) ?? [];
    const selects = (itsResource, object) =>
      itsResource === resource &&
      (!namespace || object.metadata.namespace === namespace) &&
      (!section || object[section][field] === value);
    if (!query.watch) {
      const items = mock.list(resource).filter((object) => selects(resource, object));
      return [200, { metadata: { resourceVersion: String(history.length) }, items }];
    }
    if (Number(query.resourceVersion) < oldest)
      return [200, { type: 'ERROR', object: { code: 410, message: 'too old' } }];
    const watch = { selects, response, path };
    watches.add(watch);
    response.writeHead(200).on('close', () => watches.delete(watch));
    response.write('\n');
    history.slice(Number(query.resourceVersion)).forEach((event) => tell(watch, event));
  }

  async function handle(incoming, response) {
    const url = new URL(incoming.url, 'https://api');
    const { subject, fingerprint256: fingerprint } = incoming.socket.getPeerCertificate();
    const user = subject?.CN;
    const body = JSON.parse((await text(incoming).catch(() => '')) || 'null');
    const { method, headers } = incoming;
    const request = {
      method,
      headers,
      user,
      fingerprint,
      body,
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
    };
    const line = `${request.query.watch ? 'WATCH' : method} ${url.pathname}`;
    requests.push({ ...request, line });
    const rule = rules.find(({ pattern, times }) => times > 0 && pattern.test(line));
    if (rule) rule.times--;
    const answer = (await rule?.answer(request, response)) ?? serve(request, response);
    if (!answer?.length) return;
    const [status, object = { message: `status ${status}` }, answerHeaders] = answer;
    response
      .writeHead(status, { 'content-type': 'application/json', ...answerHeaders })
      .end(`${JSON.stringify(object)}\n`);
  }

  const tls = { ...certificate('api', hosts, issuer), requestCert: true, rejectUnauthorized: false };
  const settings = { maxConcurrentStreams: maxStreams };
  const listening = await listen(http1 ? createServer(tls, handle) : createSecureServer({ ...tls, settings }, handle));
  const mock = {
    ...listening,
    url: `https://127.0.0.1:${listening.port}`,
    /** While set, open watches are told nothing. */
    muted: false,
    /** Those whose line, such as `WATCH /api/v1/pods`, matches. */
    requests: (pattern = /./) => requests.filter(({ line }) => pattern.test(line)),
    watching: (pattern) => [...watches].filter(({ path }) => pattern.test(path)).length,
    /** `answer` gives `[status, body?, headers?]`, or `[]` to leave the request hanging, or nothing to let it through. */
    intercept(pattern, answer, times = Infinity) {
      const rule = { pattern, answer, times };
      rules.push(rule);
      return () => (rules = rules.filter((each) => each !== rule));
    },
    list: (resource) => [...objects].filter(([key]) => key.startsWith(`${resource}/`)).map(([, object]) => object),
    get: (resource, name) => mock.list(resource).find(({ metadata }) => metadata.name === name),
    add: (resource, object) => commit(resource, 'ADDED', object),
    patch: (resource, name, patch) => commit(resource, 'MODIFIED', merge(mock.get(resource, name), patch)),
    remove: (resource, name) => commit(resource, 'DELETED', mock.get(resource, name)),
    /** As a restart does: drops every connection, and forgets the events so far. */
    restart() {
      oldest = history.length;
      listening.drop();
    },
  };
  return mock;
}
