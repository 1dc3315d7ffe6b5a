import assert from 'node:assert/strict';
import { PassThrough, Readable } from 'node:stream';
import type { DirectStreams, ProxiedStreams } from '@podwright/contracts';
import type { RuntimeFixture } from './fixture';
import { hasShell, rejectsWith, UNKNOWN_ID, type Check } from './check-context';

const isDirect = ({ runtime }: RuntimeFixture): boolean => runtime.streams?.kind === 'direct';

function recorder(): PassThrough & { text: string } {
  const stream = Object.assign(new PassThrough(), { text: '' });
  return stream.on('data', (data: Buffer) => (stream.text += data.toString()));
}

export const streamChecks: Check[] = [
  {
    name: 'gives the URLs of its streaming server',
    applies: ({ runtime }) => runtime.streams?.kind === 'proxied',
    async run({ runtime, signal, sandbox, start, command }) {
      const streams = runtime.streams as ProxiedStreams;
      const sandboxId = await sandbox();
      const id = await start({});
      const request = { stdin: false, stdout: true, stderr: true, tty: false };
      const urls = await Promise.all([
        streams.exec(id, command({}), request, signal),
        streams.attach(id, request, signal),
        streams.portForward(sandboxId, [80], signal),
      ]);
      for (const url of urls) assert.match(url.protocol, /^https?:$/);
      await rejectsWith('not-found', streams.attach(UNKNOWN_ID, request, signal));
    },
  },
  {
    name: "streams an exec's output, gives its code, and leaves the caller's streams open",
    applies: isDirect,
    async run({ runtime, signal, start, command, until }) {
      const [stdout, stderr] = [recorder(), recorder()];
      const program = command({ stdout: 'out\n', stderr: 'err\n', exit: { code: 4, afterMs: 0 } });
      const streams = runtime.streams as DirectStreams;
      assert.equal(await streams.exec(await start({}), program, { stdout, stderr, tty: false }, signal), 4);
      await until('the output', () => stdout.text && stderr.text);
      assert.deepEqual([stdout.text, stderr.text, stdout.writableEnded], ['out\n', 'err\n', false]);
    },
  },
  {
    name: 'opens no session with what it does not have',
    applies: isDirect,
    async run({ runtime, signal, command }) {
      const streams = runtime.streams as DirectStreams;
      const terminal = { stdout: recorder(), tty: false };
      await rejectsWith('not-found', streams.exec(UNKNOWN_ID, command({}), terminal, signal));
      await rejectsWith('not-found', streams.attach(UNKNOWN_ID, terminal, signal));
      await rejectsWith('not-found', streams.dial(UNKNOWN_ID, 80, signal));
    },
  },
  {
    name: 'passes input and its end to an exec, and all of the output to a slow caller',
    applies: (fixture) => isDirect(fixture) && hasShell(fixture),
    async run({ runtime, signal, start, until }) {
      const input = '0123456789'.repeat(15_000);
      const stdout = recorder().pause();
      const terminal = { stdin: Readable.from([Buffer.from(input)]), stdout, tty: false };
      const done = (runtime.streams as DirectStreams).exec(await start({}), ['cat'], terminal, signal);
      setTimeout(() => stdout.resume(), 600);
      assert.equal(await done, 0);
      await until('all of the output', () => stdout.text === input);
    },
  },
  {
    name: "attaches to a container's input and output until it exits",
    applies: (fixture) => isDirect(fixture) && hasShell(fixture),
    async run({ runtime, signal, start, until }) {
      const id = await start(['sh', '-c', 'read line; echo "got $line"'], { spec: { name: 'app', stdin: true } });
      const [stdin, stdout] = [new PassThrough(), recorder()];
      stdin.write('hello\n');
      await (runtime.streams as DirectStreams).attach(id, { stdin, stdout, tty: false }, signal);
      await until('the answer', () => stdout.text === 'got hello\n');
    },
  },
];
