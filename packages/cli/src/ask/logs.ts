import { ask, type LogLine } from '@podwright/control/client';
import { EXIT, type Context } from '../context';
import { withoutColors } from '../output/log-colors';
import { toned } from '../output/screen';
import { chooseContainer } from './choose-container';
import { findPod, type AskFlags } from './find-pods';

export interface LogsFlags extends AskFlags {
  container?: string;
  follow?: boolean;
  previous?: boolean;
  timestamps?: boolean;
  tail?: number;
  /** Milliseconds before now. */
  since?: number;
}

export async function logs(name: string, flags: LogsFlags, context: Context): Promise<number> {
  const { out, clock } = context;
  const { pod, peer } = await findPod(name, flags, context);
  const { uid, namespace } = pod.metadata;
  const container = chooseContainer(pod, flags.container);
  const { follow, previous } = flags;
  // For kubectl, -1 means every line.
  const tail = flags.tail === -1 ? undefined : flags.tail;
  const since = flags.since === undefined ? undefined : clock.now() - flags.since;

  for await (const entry of ask<LogLine>(peer, { ask: 'logs', uid, container, follow, previous, tail, since })) {
    if (flags.output === 'json') out.printJson({ type: 'log', pod: pod.metadata.name, namespace, container, ...entry });
    else out.print([...(flags.timestamps ? [toned('dim', entry.timestamp), ' '] : []), withoutColors(entry.line)]);
    await out.drained();
  }
  return EXIT.ok;
}
