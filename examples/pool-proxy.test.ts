import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, it, onTestFinished, vi } from 'vitest';
import { bundle, scratchFolder } from '../tests/standalone.test-kit';

const folder = scratchFolder();

async function upstream(name) {
  const self = { status: 200 };
  const server = createServer(({ url }, response) => response.writeHead(url === '/' ? 200 : self.status).end(name));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return Object.assign(self, { health: `http://127.0.0.1:${server.address().port}/healthz` });
}

it('takes turns among the healthy upstreams, and answers 503 when there is none', async () => {
  await bundle({ proxy: 'examples/pool-proxy.ts' }, folder);
  const [a, b] = [await upstream('a'), await upstream('b')];
  const proxy = spawn(process.execPath, [`${folder}/proxy.mjs`, '0', a.health, b.health, 'http://127.0.0.1:1']);
  onTestFinished(() => void proxy.kill());
  const [port] = /\d+/.exec(await once(proxy.stdout, 'data'));
  const get = async () => (await fetch(`http://127.0.0.1:${port}/`)).text();
  const settlesOn = (...expected) =>
    vi.waitFor(async () => expect([await get(), await get()].sort()).toEqual(expected), 20_000);

  await settlesOn('a', 'b');
  a.status = 500;
  await settlesOn('b', 'b');
  b.status = 500;
  await settlesOn('No upstream is healthy\n', 'No upstream is healthy\n');
}, 90_000);
