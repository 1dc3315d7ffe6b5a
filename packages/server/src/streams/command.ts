import { messageOf, type DirectStreams } from '@podwright/contracts';
import { finish, type Channel } from './channel';
import { readResizes } from './resizes';
import type { CommandCall } from './stream-call';

/** In the order of their numbers over WebSocket. */
export const COMMAND_CHANNELS = ['stdin', 'stdout', 'stderr', 'error', 'resize'] as const;
export type CommandChannel = (typeof COMMAND_CHANNELS)[number];

export interface CommandSession {
  channels: Partial<Record<CommandChannel, Channel>>;
  /** The N of `vN.channel.k8s.io`. */
  version: number;
  signal: AbortSignal;
}

export function versionOf(protocol: string): number {
  return Number(/^v(\d)\./.exec(protocol)?.[1] ?? 1);
}

/** The channels that this call uses. */
export function channelsOf({ request }: CommandCall): CommandChannel[] {
  const used = { ...request, error: true, resize: request.tty };
  return COMMAND_CHANNELS.filter((name) => used[name]);
}

/** Runs an exec or an attach to its end, and tells the caller how it went. It never rejects. */
export async function runCommand(streams: DirectStreams, call: CommandCall, session: CommandSession): Promise<void> {
  const { channels, version, signal } = session;
  const { stdin, stdout, stderr, error, resize } = channels;
  for (const output of [stdout, stderr, error]) output?.discardInput();
  const terminal = { stdin, stdout, stderr, tty: call.request.tty, resizes: resize && readResizes(resize) };

  let status: Status;
  try {
    if (call.kind === 'attach') await streams.attach(call.id, terminal, signal);
    status = exitStatus(call.kind === 'exec' ? await streams.exec(call.id, call.command, terminal, signal) : 0);
  } catch (cause) {
    const doing = call.kind === 'exec' ? 'executing command in' : 'attaching to';
    const message = `Internal error occurred: error ${doing} container: ${messageOf(cause)}`;
    status = { status: 'Failure', reason: 'InternalError', message, code: 500 };
  }

  stdin?.discardInput();
  // A client may leave as soon as it has the status, so all output goes before it.
  for (const output of [stdout, stderr]) if (output) await finish(output);
  if (error) await finish(error, version >= 4 ? JSON.stringify({ metadata: {}, ...status }) : status.message);
}

interface Status {
  status: 'Success' | 'Failure';
  reason?: string;
  message?: string;
  details?: { causes: { reason: string; message: string }[] };
  code?: number;
}

function exitStatus(exitCode: number): Status {
  if (exitCode === 0) return { status: 'Success' };
  return {
    status: 'Failure',
    reason: 'NonZeroExitCode',
    message: `command terminated with non-zero exit code: ${exitCode}`,
    details: { causes: [{ reason: 'ExitCode', message: String(exitCode) }] },
  };
}
