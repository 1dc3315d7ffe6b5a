import { withDeadline, type PluginHost, type PodView } from '@podwright/contracts';
import { containerStatusesOf, instanceIdOf } from '@podwright/pod-model';
import { truncate } from './phrases';

const LINES = 10;
const READ_TIMEOUT_MS = 10_000;
/** Ten lines may be of any length. */
const MAX_READ_BYTES = 1024 * 1024;

export interface LastOutput {
  containerID: string;
  /** Empty until they have been read. */
  lines: string[];
}

/** Reads the end of each failed instance's log once, as soon as its exit is seen: the log may be gone when it is asked for. */
export function readLastOutput(host: PluginHost, { pod }: PodView, known: Map<string, LastOutput>): void {
  for (const { name, state, lastState } of containerStatusesOf(pod.status)) {
    const { containerID, exitCode } = state.terminated ?? lastState.terminated ?? {};
    if (!containerID || known.get(name)?.containerID === containerID) continue;
    known.delete(name);
    if (exitCode === 0 || pod.metadata.deletionTimestamp) continue;
    const output: LastOutput = { containerID, lines: [] };
    known.set(name, output);
    const deadline = { clock: host.clock, signal: host.signal, ms: READ_TIMEOUT_MS, what: 'Reading a log' };
    withDeadline(deadline, (signal) => tail(host, instanceIdOf(containerID), signal)).then(
      (lines) => (output.lines = lines),
      // An explanation is whole without them.
      () => {},
    );
  }
}

async function tail({ runtime }: PluginHost, id: string, signal: AbortSignal): Promise<string[]> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const { data } of runtime.logs?.(id, { tail: LINES, signal }) ?? []) {
    chunks.push(data);
    if ((size += data.length) > MAX_READ_BYTES) break;
  }
  const text = Buffer.concat(chunks).toString().trimEnd();
  return text ? text.split(/\r?\n/).slice(-LINES).map(truncate) : [];
}
