import { PassThrough, type Readable } from 'node:stream';
import { ReadStream } from 'node:tty';
import { ask, toSessionInput, type SessionOutput } from '@podwright/control/client';
import { EXIT, type Context } from '../context';
import { chooseContainer } from './choose-container';
import type { ScopeFlags } from './find-pods';
import { findTarget } from './find-target';

export interface ExecFlags extends ScopeFlags {
  container?: string;
  stdin?: boolean;
  tty?: boolean;
}

/** The command's output passes as it is, since it may be an archive or a program's own drawing. */
export async function exec(target: string, command: string[], flags: ExecFlags, context: Context): Promise<number> {
  const { out, err } = context;
  const { pod, peer } = await findTarget(target, flags, context);
  const container = chooseContainer(pod, flags.container);
  const stdin: Readable | undefined = flags.stdin ? (context.stdin ?? process.stdin) : undefined;
  const terminal = flags.tty && stdin instanceof ReadStream ? stdin : undefined;
  if (flags.tty && !terminal) err.print(['warning: -t needs -i and a terminal as input, so it is left out.']);

  const input = stdin ? toSessionInput(stdin) : new PassThrough({ objectMode: true });
  const resize = (): unknown => out.rows < Infinity && input.push({ resize: { columns: out.columns, rows: out.rows } });
  if (terminal) {
    terminal.setRawMode(true);
    process.stdout.on('resize', resize);
    resize();
  }
  const request = { ask: 'exec', uid: pod.metadata.uid, container, command, stdin: !!stdin, tty: !!terminal } as const;
  try {
    for await (const message of ask<SessionOutput>(peer, request, { input })) {
      if ('exitCode' in message) return message.exitCode;
      const [screen, base64] = 'stdout' in message ? [out, message.stdout] : [err, message.stderr];
      screen.write(Buffer.from(base64, 'base64'));
      await screen.drained();
    }
    return EXIT.failed;
  } finally {
    terminal?.setRawMode(false);
  }
}
