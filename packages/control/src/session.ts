import { PassThrough, Writable, type Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import {
  onAbort,
  PodwrightError,
  type DirectStreams,
  type PodView,
  type ProxiedStreams,
  type Runtime,
  type Terminal,
} from '@podwright/contracts';
import { containerStatusesOf, instanceIdOf } from '@podwright/pod-model';
import type { SessionInput, SessionOutput, SessionRequest } from './protocol';

export type ToDirectStreams = (streams: ProxiedStreams) => Promise<DirectStreams>;

interface Session {
  runtime: Runtime;
  toDirectStreams: ToDirectStreams;
  view: PodView;
  input: Readable;
  signal: AbortSignal;
}

/** Runs a command in a container, or connects to a port of a pod, and carries the bytes both ways. */
export async function* runSession(request: SessionRequest, session: Session): AsyncIterable<SessionOutput> {
  const { runtime, toDirectStreams, view, input, signal } = session;
  if (!runtime.streams) throw new PodwrightError('unsupported', 'This runtime has no exec and no port forwarding.');
  const streams = runtime.streams.kind === 'direct' ? runtime.streams : await toDirectStreams(runtime.streams);

  const output = new PassThrough({ objectMode: true });
  const writerOf = (name: 'stdout' | 'stderr'): Writable =>
    new Writable({
      write: (bytes: Buffer, _, done) => output.write({ [name]: bytes.toString('base64') }, () => done()),
    });
  const [stdin, stdout, stderr] = [new PassThrough(), writerOf('stdout'), writerOf('stderr')];
  const resizes = new PassThrough({ objectMode: true });
  input.pipe(
    new Writable({
      objectMode: true,
      write(message: SessionInput, _, done) {
        if ('stdin' in message) return void stdin.write(Buffer.from(message.stdin, 'base64'), () => done());
        if ('resize' in message) resizes.write(message.resize);
        else stdin.end();
        done();
      },
    }),
  );
  stdin.on('error', () => {});
  onAbort(signal, () => resizes.end());

  const terminal = { stdin, stdout, stderr, resizes, tty: false };
  const exitCode = start(streams, request, { view, terminal, signal }).finally(async () => {
    for (const writer of [stdout, stderr]) await new Promise((resolve) => writer.end(resolve));
    output.end();
  });
  // It is awaited below, unless the caller leaves first.
  exitCode.catch(() => {});
  yield* output as AsyncIterable<SessionOutput>;
  yield { exitCode: await exitCode };
}

async function start(
  streams: DirectStreams,
  request: SessionRequest,
  { view, terminal, signal }: { view: PodView; terminal: Required<Terminal>; signal: AbortSignal },
): Promise<number> {
  const { pod, sandbox } = view;
  const hint = `Try: podwright explain ${pod.metadata.name}`;
  if (request.ask === 'exec') {
    const { container, command, tty } = request;
    const status = containerStatusesOf(pod.status).find(({ name }) => name === container);
    if (!status?.state.running || !status.containerID) {
      throw new PodwrightError(
        'conflict',
        `Container ${container} of pod ${pod.metadata.name} is not running. ${hint}`,
      );
    }
    const stdin = request.stdin ? terminal.stdin : undefined;
    return streams.exec(instanceIdOf(status.containerID), command, { ...terminal, stdin, tty }, signal);
  }
  if (sandbox?.state !== 'ready')
    throw new PodwrightError('conflict', `Pod ${pod.metadata.name} is not running. ${hint}`);
  const connection = await streams.dial(sandbox.id, request.port, signal);
  onAbort(signal, () => connection.destroy());
  await pipeline(terminal.stdin.pipe(connection), terminal.stdout, { end: false });
  return 0;
}
