import { spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { beforeAll, describe, it } from 'vitest';
import { WebSocket } from 'ws';
import { container, eventually, IMAGE, pki, Pod, PODS, ready, useAgent } from '../kit';

useAgent();

const digest = (bytes: Buffer) => createHash('sha256').update(bytes).digest('hex');
const payload = randomBytes(48 << 20);
const LOOPBACK_WEB = 'trap "exit 0" TERM; httpd -f -p 127.0.0.1:8080 -h /t & touch /t/listening; wait';

/** A command whose input stays open until the test ends it. */
function start(command: string, args: string[], env = {}) {
  const child = spawn(command, args, { env: { ...process.env, ...env }, timeout: 90_000 });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].on('data', (data) => (output[name] += data));
  return { child, output, done: once(child, 'close').then(([code]) => ({ code, ...output })) };
}

function run(args: string[], input: string | Buffer = '', env = {}) {
  const { child, done } = start('kubectl', args, env);
  child.stdin.on('error', () => {}).end(input);
  return done;
}

async function readyPod(...containers) {
  const pod = await Pod.create({ containers });
  await pod.until('Ready', ready);
  return pod;
}

let pod: Pod;
beforeAll(async () => {
  pod = await readyPod(container('main', LOOPBACK_WEB));
  writeFileSync(`${pod.dir}/big`, payload);
  writeFileSync(`${pod.dir}/small`, 'hello');
  await eventually('the app listens', () => pod.has('listening'));
});

// The API server translates kubectl's WebSocket into SPDY. An older kubectl's SPDY reaches the node as it is.
describe.concurrent.each([
  ['WebSocket', {}],
  ['SPDY', { KUBECTL_REMOTE_COMMAND_WEBSOCKETS: 'false', KUBECTL_PORT_FORWARD_WEBSOCKETS: 'false' }],
])('kubectl over %s', (name, env) => {
  it('exec keeps the outputs apart, ends the input and gives the exit code', async ({ expect }) => {
    const result = await run(['exec', '-i', pod.name, '--', 'sh', '-c', 'wc -c; echo oops >&2; exit 7'], 'four', env);
    expect(result).toEqual({ code: 7, stdout: '4\n', stderr: 'oops\ncommand terminated with exit code 7\n' });
  });

  it('exec names a command that does not exist', async ({ expect }) => {
    const { code, stdout, stderr } = await run(['exec', pod.name, '--', 'no-such-command'], '', env);
    expect(code).not.toBe(0);
    expect(stdout + stderr).toContain('no-such-command');
  });

  // Alone, so that it ends before the first keep-alive ping: one that reaches containerd after its last write can
  // reset the connection, and lose the output that is still on its way.
  it.sequential('cp carries a large file both ways', async ({ expect }) => {
    const copy = `${pod.dir}/copy-${name}`;
    expect(await run(['cp', `${pod.dir}/big`, `${pod.name}:/${name}`], '', env)).toMatchObject({ code: 0 });
    expect(await run(['cp', `${pod.name}:${name}`, copy], '', env)).toMatchObject({ code: 0 });
    expect(digest(readFileSync(copy))).toBe(digest(payload));
  });

  it("port-forward reaches an app on the pod's own 127.0.0.1, on many connections at once", async ({ expect }) => {
    const { child, output } = start('kubectl', ['port-forward', '--address=127.0.0.1', pod.name, ':8080', ':9'], env);
    try {
      const local = (port) =>
        eventually('a local port', () => new RegExp(`:(\\d+) -> ${port}\n`).exec(output.stdout)?.[1]);
      const get = async (path, port = 8080) =>
        Buffer.from(await (await fetch(`http://127.0.0.1:${await local(port)}/${path}`)).arrayBuffer());
      const [big, ...small] = await Promise.all(['big', ...Array(8).fill('small')].map((path) => get(path)));
      expect(digest(big)).toBe(digest(payload));
      expect(small.map(String)).toEqual(Array(8).fill('hello'));
      await expect(get('', 9)).rejects.toThrow();
      await eventually('the closed port is reported', () => /error forwarding port 9 /.test(output.stderr));
    } finally {
      child.kill();
    }
  });
});

describe.concurrent('kubectl', () => {
  it('exec gives a terminal that follows the size of the window', async ({ expect }) => {
    const sized = (size) => `until [ "$(stty size 2>&1)" = "${size}" ]; do sleep 0.1; done`;
    writeFileSync(`${pod.dir}/tty.sh`, `${sized('30 90')}; touch /t/sized; ${sized('40 120')}; tty; exit 4`);
    const resize = `(until [ -e ${pod.dir}/sized ]; do sleep 0.1; done; stty rows 40 cols 120 </dev/tty) &`;
    const session = `stty rows 30 cols 90; ${resize} kubectl exec -it ${pod.name} -- sh /t/tty.sh`;
    const { code, stdout } = await start('script', ['-qec', session, '/dev/null'], { SHELL: '/bin/sh' }).done;
    expect([code, stdout]).toEqual([4, expect.stringMatching(/\/dev\/pts\/\d+\r/)]);
  });

  it('attach carries input and output, and a caller who leaves does not end the container', async ({ expect }) => {
    const echo = await readyPod(container('main', 'while read line; do echo "got $line"; done', { stdin: true }));
    for (const word of ['one', 'two']) {
      const { child, output, done } = start('kubectl', ['attach', '-i', echo.name]);
      child.stdin.write(`${word}\n`);
      await eventually(`an answer to ${word}`, () => output.stdout.includes(`got ${word}\n`));
      child.kill();
      await done;
    }
    expect(echo.current.status.containerStatuses[0].restartCount).toBe(0);
  });

  it("debug attaches to an ephemeral container that sees its target's processes", async ({ expect }) => {
    const target = await readyPod(container('main'));
    const { child, done } = start('kubectl', [
      'debug',
      target.name,
      '-i',
      '--profile=general',
      `--image=${IMAGE}`,
      '--target=main',
      '--',
      'sh',
    ]);
    child.stdin.write('ps; exit\n');
    expect(await done).toMatchObject({ code: 0, stdout: expect.stringContaining('sleep 9999') });
  });
});

// Client libraries speak these, and the API server passes them straight on.
describe.concurrent('v4 over WebSocket', () => {
  async function channels(path: string, first?: Buffer) {
    const tls = { ca: pki('ca.crt'), cert: pki('admin.crt'), key: pki('admin.key') };
    const socket = new WebSocket(`wss://127.0.0.1:6443${PODS}/${pod.name}/${path}`, 'v4.channel.k8s.io', tls);
    const read = ['', '', '', ''];
    socket.on('message', (message: Buffer) => (read[message[0]] += message.toString('latin1', 1)));
    await once(socket, 'open');
    if (first) socket.send(first);
    return { socket, read };
  }

  it('exec gives output and a status', async ({ expect }) => {
    const { socket, read } = await channels('exec?stdout=true&command=sh&command=-c&command=echo+hi%3Bexit+5');
    await once(socket, 'close');
    expect([read[1], JSON.parse(read[3]).details.causes]).toEqual(['hi\n', [{ reason: 'ExitCode', message: '5' }]]);
  });

  it('port-forward carries a connection', async ({ expect }) => {
    const { socket, read } = await channels('portforward?ports=8080', Buffer.from('\0GET /small HTTP/1.0\r\n\r\n'));
    await eventually('the answer', () => read[0].endsWith('hello'));
    socket.terminate();
    expect(read[0]).toMatch(/^\x90.HTTP\/1.\d 200/);
  });
});
