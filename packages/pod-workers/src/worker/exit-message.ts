import { withDeadline, type Instance, type Pod } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import type { Surroundings } from '../options';

const POD_BYTES = 12_288;
const LOG_LINES = 80;
const LOG_BYTES = 2048;
const DEADLINE_MS = 2000;

/** The instance with its last words in its exit's message. If they cannot be read, the exit goes without. */
export async function withLastWords(
  around: Surroundings,
  pod: Pod,
  instance: Instance,
  signal: AbortSignal,
): Promise<Instance> {
  const { exit } = instance;
  const all = containersOf(pod);
  const policy = all.find(({ container }) => container.name === instance.name)?.container.terminationMessagePolicy;
  const read = async (inner: AbortSignal): Promise<string> => {
    const written = await around.setup.terminationMessage(instance);
    return !written && policy === 'FallbackToLogsOnError' && exit?.code !== 0
      ? endOfLog(around, instance, inner)
      : written;
  };
  const words = await withDeadline(
    { clock: around.clock, ms: DEADLINE_MS, signal, what: 'reading last words' },
    read,
  ).catch(() => '');
  if (!exit || !words) return instance;
  const message = Buffer.from(exit.message ? `${exit.message}: ${words}` : words);
  return { ...instance, exit: { ...exit, message: message.toString('utf8', 0, Math.floor(POD_BYTES / all.length)) } };
}

async function endOfLog({ runtime }: Surroundings, { id }: Instance, signal: AbortSignal): Promise<string> {
  let end = Buffer.alloc(0);
  for await (const { data } of runtime.logs?.(id, { tail: LOG_LINES, signal }) ?? []) {
    end = Buffer.concat([end, data.subarray(-LOG_BYTES)]).subarray(-LOG_BYTES);
  }
  return end.toString();
}
