// Servers on the node's address for pods to be probed at.
import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import { NODE_IP, now, pki } from './lab';

async function listen(server) {
  await once(server.listen(0, NODE_IP).unref(), 'listening');
  return server.address().port;
}

/** An HTTP server. Set `code`, or pass `handle`, to decide its answers. */
export async function target({ code = 200, handle = undefined, tls = false } = {}) {
  const probe = (rest = {}, httpGet = {}) => ({
    httpGet: { host: NODE_IP, port: self.port, ...httpGet },
    periodSeconds: 1,
    timeoutSeconds: 5,
    ...rest,
  });
  const self = { code, hits: [], port: 0, probe };
  const serve = (request, response) => {
    self.hits.push({ at: now(), url: request.url, headers: request.headers, code: self.code });
    if (handle) handle(request, response, self);
    else response.writeHead(self.code).end();
  };
  self.port = await listen(
    tls ? https.createServer({ cert: pki('server.crt'), key: pki('server.key') }, serve) : http.createServer(serve),
  );
  return self;
}

/** A grpc.health.v1 server, for pods on the host's network. */
export async function grpcTarget() {
  const self = { serving: true, services: [], port: 0 };
  const server = http2.createServer().on('stream', async (stream) => {
    stream.on('error', () => {});
    const chunks = [];
    await once(
      stream.on('data', (chunk) => chunks.push(chunk)),
      'end',
    ).catch(() => {});
    if (stream.destroyed) return;
    self.services.push(Buffer.concat(chunks).subarray(7).toString());
    stream.respond({ ':status': 200, 'content-type': 'application/grpc' }, { waitForTrailers: true });
    stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': '0' }));
    stream.end(Buffer.from([0, 0, 0, 0, 2, 8, self.serving ? 1 : 2]));
  });
  self.port = await listen(server);
  return self;
}
