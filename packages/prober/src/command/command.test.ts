import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import { expect, it } from 'vitest';
import { certificate, CLOSED_PORT, scratch, web } from '../peers.test-kit';
import { FLAGS } from './flags-table';
import { runProbeCommand } from './index';

const DOWN = `tcp://127.0.0.1:${CLOSED_PORT}`;

async function run(args, terminal = {}) {
  const written = { stdout: '', stderr: '' };
  const stream = (name) => ({ write: (text) => (written[name] += text), ...terminal });
  const argv = ['--attempt-timeout', '20s', ...args];
  const status = await runProbeCommand(argv, { stdout: stream('stdout'), stderr: stream('stderr') });
  return { status, ...written };
}

const lines = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const inTurn = (...codes) =>
  web((_, response) => response.writeHead(codes.length > 1 ? codes.shift() : codes[0]).end());

it('makes one attempt at each target, and says why one is unhealthy', async () => {
  const { url, requests } = await web();
  const { status, stdout } = await run([url, DOWN]);
  expect([status, requests.length]).toEqual([1, 1]);
  expect(stdout).toMatch(/^healthy +http:\S+ +\S+\nunhealthy +tcp:\S+ .*connection refused\n$/);
  expect(await run(['-q', url])).toEqual({ status: 0, stdout: '', stderr: '' });
  expect([(await run(['-r', DOWN])).status, (await run(['-r', url])).status]).toEqual([0, 1]);
});

it('waits for passes in a row, or in reverse for failures', async () => {
  const rising = await inTurn(500, 200, 500, 200, 200);
  expect((await run(['-t', '25s', '-i', '5ms', '--success-threshold', '2', rising.url])).status).toBe(0);
  const falling = await inTurn(200, 200, 500);
  expect((await run(['-t', '0', '-i', '5ms', '-r', falling.url])).status).toBe(0);
  expect([rising.requests.length, falling.requests.length]).toEqual([5, 3]);
});

it('exits 124 at the timeout, and shows on a terminal what it waits for', async () => {
  const { status, stderr } = await run(['-t', '500ms', DOWN], { isTTY: true, columns: 200 });
  expect(status).toBe(124);
  expect(stderr).toMatch(/waiting +tcp:\S+ +dial tcp .*refused\n/);
  expect(stderr).toMatch(/\[JTimed out after 500ms waiting for tcp:\S+ dial tcp .*refused\n$/);
});

it('makes no attempt before the delay', async () => {
  const { url, requests } = await web();
  const { status, stdout, stderr } = await run(['-t', '50ms', '-d', '1m', '-o', 'json', url]);
  expect([status, requests]).toEqual([124, []]);
  expect(lines(stdout)).toMatchObject([{ target: url, healthy: false, timedOut: true }]);
  expect(stderr).toMatch(/^Timed out/);
});

it('prints each change when watching, until it is interrupted', async () => {
  const { url, requests, server } = await inTurn(500, 500, 200, 500, 200, 500, 500, 200);
  server.on('request', () => requests.length === 10 && process.emit('SIGINT', 'SIGINT'));
  const { status, stdout } = await run(['--watch', '-i', '1ms', '--failure-threshold', '2', '-o', 'json', url]);
  expect(lines(stdout).map(({ reason }) => reason)).toEqual(['status', 'ok', 'status', 'ok']);
  expect(status).toBe(130);
});

it('ends a watch at its timeout, by how the targets stand', async () => {
  const watch = ['--watch', '-t', '300ms', DOWN];
  const ends = await Promise.all([run(watch), run([...watch, '-r'])]);
  expect(ends.map(({ status }) => status)).toEqual([1, 0]);
});

it('sends headers, and takes the TLS flags', async () => {
  const folder = scratch();
  const [server, client] = [certificate('shop.test'), certificate('client')];
  const files = Object.entries({ ca: server.cert, ...client }).flatMap(([name, pem]) => {
    writeFileSync(`${folder}/${name}`, pem);
    return [`--${name}`, `${folder}/${name}`];
  });
  const options = { ...server, requestCert: true, rejectUnauthorized: false, ca: client.cert };
  const { port, requests } = await web(
    (request, response) => response.end(`${request.socket.authorized}`),
    (handle) => https.createServer(options, handle),
  );
  const ask = async (...args) => lines((await run([...args, '-o', 'json', `https://127.0.0.1:${port}`])).stdout)[0];
  expect(await ask()).toMatchObject({ reason: 'tls' });
  expect(await ask('-k', '-H', 'X-A: b:c')).toMatchObject({ healthy: true, output: 'false' });
  expect(await ask(...files, '--server-name', 'shop.test')).toMatchObject({ healthy: true, output: 'true' });
  expect(requests[0].headers['x-a']).toBe('b:c');
});

it('runs the command only once all pass, and passes its status on', async () => {
  const { url } = await web();
  const mark = `${scratch()}/ran`;
  expect((await run([url, DOWN, '--', 'touch', mark])).status).toBe(1);
  expect(existsSync(mark)).toBe(false);
  expect(await run([url, '--', 'sh', '-c', 'exit 7'])).toMatchObject({ status: 7, stdout: '' });
  expect((await run([url, '--', 'sh', '-c', 'kill -TERM $$'])).status).toBe(143);
  expect(await run([url, '--', '/no/such'])).toMatchObject({
    status: 127,
    stderr: expect.stringContaining('not found'),
  });
  expect((await run([url, '--', scratch()])).status).toBe(126);
});

it("keeps a peer's escape sequences and a URL's password off the terminal", async () => {
  const { port } = await web((_, response) => response.writeHead(300).end('\x1b[2J\x9b2J\nforged'));
  for (const output of ['text', 'json']) {
    const { stdout } = await run(['-o', output, `http://me:secret@127.0.0.1:${port}`]);
    expect(stdout).toMatch(/^[\x20-\x7e]*forged[\x20-\x7e]*\n$/);
    expect(stdout).not.toContain('secret');
  }
});

it('takes a Probe as JSON', async () => {
  const { status, stdout } = await run([JSON.stringify({ exec: { command: ['sh', '-c', 'echo sick; false'] } })]);
  expect([status, stdout]).toEqual([1, expect.stringMatching(/^unhealthy +exec sh .* sick\n$/)]);
});

it.each([
  [[], 'Give a target'],
  [['--wait', DOWN], "Unknown option '--wait'\n"],
  [['-t', '30', DOWN], '--timeout: "30" is not a duration with a unit'],
  [['-t', '1s', '-i', '0', DOWN], '--interval: must be more than 0'],
  [['-t', '1s', '--success-threshold', 'two', DOWN], '--success-threshold: must be a whole number'],
  [['--success-threshold', '2', DOWN], 'needs --timeout or --watch'],
  [['-o', 'yaml', DOWN], '--output'],
  [['-H', 'plain', DOWN], '--header'],
  [['-H', 'A: b\r\nC: d', DOWN], '--header A: must be'],
  [['--ca', '/no/such', DOWN], '--ca: ENOENT'],
  [[DOWN, '--'], 'Give a command'],
  [['--watch', DOWN, '--', 'true'], '--watch runs no command'],
  [[DOWN, 'localhost'], 'target 2: "localhost" must begin with'],
  [['--expect-status', 'ok', 'http://127.0.0.1:1'], '--expect-status: must be'],
  [['--expect-json', '{', 'http://127.0.0.1:1'], '--expect-json: '],
  [['--method', 'a b', 'http://127.0.0.1:1'], '--method: must be'],
  [['--expect-body', 'ok', DOWN], '--expect-body is for HTTP targets'],
  [['{"tcpSocket":'], 'A Probe must be JSON'],
])('exits 2 for %j', async (args, message) => {
  expect(await run(args)).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(message) });
});

it('has help for every flag', async () => {
  const { status, stdout } = await run(['--help']);
  expect(status).toBe(0);
  expect([...stdout.matchAll(/^ +(?:-\w, )?--([\w-]+)/gm)].map(([, name]) => name).sort()).toEqual(
    Object.keys(FLAGS).sort(),
  );
});

it('keeps a body exact in JSON, with nothing in it that a terminal obeys', async () => {
  const body = '\x1b[2J\x9b2J\u202eright to left';
  const { url } = await web((_, response) => response.end(body));
  const { stdout } = await run(['-o', 'json', url]);
  expect([stdout, lines(stdout)[0].output]).toEqual([expect.stringMatching(/^[ -~]+\n$/), body]);
});

it("says in words that an exec probe's program is not there", async () => {
  const { stdout } = await run(['{"exec":{"command":["no-such-program"]}}']);
  expect(stdout).toContain('Cannot run no-such-program: command not found');
});

it("checks a reply against the expectations, and prints a failing one's body as text", async () => {
  const { url, requests } = await web((_, response) => response.writeHead(401, { A: 'b' }).end('{"db":\n"\x9bdown"}'));
  const expected = ['--expect-status', '200, 400-403', '--expect-body-regex', 'd.wn', '--expect-header', 'a: b'];
  expect((await run([url, '-X', 'POST', '--expect-json', '{}', ...expected])).status).toBe(0);
  expect(requests[0].method).toBe('POST');
  const { status, stdout } = await run([url, '--expect-status', '401', '--expect-body', 'up']);
  expect(status).toBe(1);
  expect(stdout).toMatch(/to contain "up".*\n {2}\{"db":\n {2}".*down"\}\n$/);
  expect(stdout).not.toContain('\x9b');
});

it("prints the package's version", async () => {
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  expect(await run(['--version'])).toEqual({ status: 0, stdout: `${version}\n`, stderr: '' });
});
