// A round-robin proxy that sends requests only to upstreams that are healthy.
//   npx tsx examples/pool-proxy.ts 8080 http://127.0.0.1:3001/healthz http://127.0.0.1:3002/healthz
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream';
import { monitorPool } from '@podwright/prober';

const [listenPort, ...healthUrls] = process.argv.slice(2);

const pool = monitorPool({ probe: { periodMilliseconds: 500, failureThreshold: 2 } });
for (const url of healthUrls) pool.add(new URL(url).origin, url);

let turn = 0;
const proxy = createServer((incoming, outgoing) => {
  const upstreams = pool.healthy();
  const upstream = upstreams[turn++ % upstreams.length];
  if (!upstream) return void outgoing.writeHead(503).end('No upstream is healthy\n');

  const { method, url: path, headers } = incoming;
  const forwarded = request(upstream, { method, path, headers }, (reply) => {
    pipeline(reply, outgoing.writeHead(reply.statusCode!, reply.headers), () => {});
  });
  forwarded.on('error', () => (outgoing.headersSent ? outgoing.destroy() : outgoing.writeHead(502).end()));
  outgoing.on('close', () => forwarded.destroy());
  incoming.pipe(forwarded);
});
proxy.listen(Number(listenPort), '127.0.0.1', () =>
  console.log(`Listening on port ${(proxy.address() as AddressInfo).port}`),
);

for await (const { name, health, result } of pool) console.log(`${name} is ${health} (${result.reason})`);
