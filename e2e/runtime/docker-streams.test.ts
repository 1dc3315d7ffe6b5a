import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { createConnection } from 'node:net';
import { PassThrough, pipeline, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { createServer } from 'node:tls';
import { dockerRuntime } from '@podwright/runtime-docker';
import { describe, expect, it } from 'vitest';
import { eventually, IDLE, LAB, pki, sleep } from '../kit';
import { connect } from './runtime.test-kit';

function recorder() {
  const stream = Object.assign(new PassThrough(), { text: '' });
  return stream.on('data', (data) => (stream.text += data));
}

// With relays forced, the runtime acts as where it cannot see the containers' processes either.
describe.concurrent.for([false, true])('with relayPorts %s, the Docker runtime', (relayPorts) => {
  it("dials an app that listens only on the pod's 127.0.0.1, and fails on a closed port", async (test) => {
    const { runtime, signal, startPod } = connect(test, { relayPorts });
    const pod = await startPod(`mkdir /w; seq 50000 >/w/n; httpd -p 127.0.0.1:8080 -h /w; echo up; ${IDLE}`);
    await eventually('it listens', pod.log);
    const socket = await runtime.streams.dial(pod.sandboxId, 8080, signal);
    socket.write('GET /n HTTP/1.0\r\n\r\n');
    expect((await text(socket)).split('\r\n\r\n')[1]).toBe(
      await text(Array.from({ length: 50_000 }, (_, n) => `${n + 1}\n`)),
    );
    await expect(runtime.streams.dial(pod.sandboxId, 81, signal).then(text)).rejects.toThrow(/port 81.*refused/i);
  });

  it('loses nothing that a server sends first', async (test) => {
    const { runtime, signal, startPod } = connect(test, { relayPorts });
    const pod = await startPod(`nc -ll -p 2525 -e echo greeting & ${IDLE}`);
    await eventually('it listens', async () => (await pod.sh('netstat -ltn')).includes('2525'));
    const greetings = [1, 2, 3, 4].map(() => runtime.streams.dial(pod.sandboxId, 2525, signal).then(text));
    expect(await Promise.all(greetings)).toEqual(Array(4).fill('greeting\n'));
  });

  it('kills an exec that is cancelled, with its children and nothing else', async (test) => {
    const pod = await connect(test, { relayPorts }).startPod();
    const called = new AbortController();
    const exec = pod.sh('trap "" TERM; sleep 771 & sleep 772', { signal: called.signal }).catch(() => 'rejected');
    const sleepers = async () =>
      (await pod.sh('ps -o args'))
        .match(/^sleep \d+$/gm)
        ?.sort()
        .join();
    await eventually('they run', async () => (await sleepers()) === 'sleep 771,sleep 772,sleep 9999');
    called.abort();
    expect(await exec).toBe('rejected');
    await eventually('they are gone', async () => (await sleepers()) === 'sleep 9999');
  });
});

describe.concurrent('the Docker runtime', () => {
  it('tells a command that cannot be run from one that exits with 126', async (test) => {
    const { runtime, signal, startPod } = connect(test);
    const { id } = await startPod();
    await expect(runtime.exec(id, ['nope'], { signal })).rejects.toThrow(/Cannot run "nope".*not found/);
    expect(await runtime.exec(id, ['sh', '-c', 'exit 126'], { signal })).toEqual({ exitCode: 126, output: '' });
    expect((await runtime.exec(id, ['seq', '1000000'], { signal })).output).toHaveLength(16 * 1024);
  });

  it.for([false, true])('keeps long lines whole, and counts them once in a tail (tty: %s)', async (tty, test) => {
    const script = 'echo first; head -c 40000 /dev/zero | tr "\\0" x; echo; printf last';
    const pod = await connect(test).startPod(script, { container: { spec: { name: 'app', tty } } });
    const lines = ['first', 'x'.repeat(40_000), 'last'];
    const end = tty ? '\r\n' : '\n';
    expect(await pod.log({ follow: true })).toBe(lines.join(end));
    expect(await pod.log({ tail: 2 })).toBe(lines.slice(1).join(end));
    expect(await pod.log({ tail: 0 })).toBe('');
  });

  it.for([0, 3])('follows a log across rotations with each line once, after a pause of %i s', async (pause, test) => {
    const { runtime, signal, startPod } = connect(test, { logRotation: { maxBytes: 500_000, maxFiles: 20 } });
    const burst = `seq $((i * 2000 + 1)) $((i * 2000 + 2000)) | sed 's/$/ ${'x'.repeat(200)}/'`;
    const bursts = `for i in 0 1 2 3 4 5; do ${burst}; sleep 0.2; done`;
    const pod = await startPod(`echo 0; until [ -e /tmp/go ]; do sleep 0.1; done; ${bursts}`);
    const numbers = [];
    for await (const { data } of runtime.logs(pod.id, { follow: true, signal })) {
      if (numbers.push(parseInt(data)) === 1) await pod.sh('touch /tmp/go').then(() => sleep(pause));
    }
    const wrong = numbers.findIndex((number, index) => number !== index);
    expect([numbers[wrong - 1], numbers[wrong], numbers.length]).toEqual([undefined, undefined, 12_001]);
  });

  it('gives an exec a terminal of the size asked for', async (test) => {
    const { runtime, signal, startPod } = connect(test);
    const [stdin, stdout, resizes] = [new PassThrough(), recorder(), new PassThrough({ objectMode: true })];
    resizes.write({ columns: 101, rows: 31 });
    const command = ['sh', '-c', 'until [ "$(stty size)" = "31 101" ]; do sleep 0.1; done; read code; exit $code'];
    const done = runtime.streams.exec((await startPod()).id, command, { stdin, stdout, resizes, tty: true }, signal);
    stdin.write('9\n');
    expect(await done).toBe(9);
  });

  it('gives the exit code of an exec that leaves its input unread', async (test) => {
    const { runtime, signal, startPod } = connect(test);
    const terminal = {
      stdin: Readable.from(Array(500).fill(Buffer.alloc(65_536, 'x'))),
      stdout: recorder(),
      tty: false,
    };
    const command = ['sh', '-c', 'head -c 3; sleep 0.2; exit 3'];
    expect(await runtime.streams.exec((await startPod()).id, command, terminal, signal)).toBe(3);
    expect(terminal.stdout.text).toBe('xxx');
  });

  it('works over TLS with a client certificate, and refuses a daemon that it cannot verify', async (test) => {
    const options = {
      ca: pki('ca.crt'),
      cert: pki('server.crt'),
      key: pki('server.key'),
      requestCert: true,
      allowHalfOpen: true,
    };
    const front = createServer(options, (socket) => {
      const daemon = createConnection(process.env.DOCKER_HOST.replace('unix://', ''));
      pipeline(socket, daemon, socket, () => {});
    });
    await once(front.listen(0, '127.0.0.1').unref(), 'listening');
    const folder = mkdtempSync(`${LAB}/docker-tls-`);
    const env = {
      DOCKER_HOST: `tcp://127.0.0.1:${front.address().port}`,
      DOCKER_TLS_VERIFY: '1',
      DOCKER_CERT_PATH: folder,
    };
    writeFileSync(`${folder}/cert.pem`, pki('admin.crt'));
    writeFileSync(`${folder}/key.pem`, pki('admin.key'));
    await expect(dockerRuntime({ env }).runtime.info(AbortSignal.timeout(20_000))).rejects.toThrow(/certificate/);
    writeFileSync(`${folder}/ca.pem`, pki('ca.crt'));
    expect(await (await connect(test, { env }).startPod()).sh('echo secure')).toBe('secure\n');
  });

  it('ends an attach to a container that has exited', async (test) => {
    const { runtime, signal, startPod } = connect(test);
    const pod = await startPod('true');
    await pod.log({ follow: true });
    await expect(runtime.streams.attach(pod.id, { stdout: recorder(), tty: false }, signal)).resolves.toBeUndefined();
  });
});
