import { PodwrightError, type LogEntry, type LogOptions, type Pod, type Runtime } from '@podwright/contracts';
import { instanceIdOf } from '@podwright/pod-model';
import { containerStatus } from '../find-container';

export interface LogRequest extends LogOptions {
  container: string;
  /** The instance before the present one. */
  previous?: boolean;
  /** Begins each line with the time at which it was written. */
  timestamps?: boolean;
  /** Stops after this many bytes, even within a line. */
  limitBytes?: number;
}

/**
 * What `kubectl logs` prints. It throws at once, before any byte is read: `not-found` for a container that the pod does
 * not have, `conflict` for one that has no such log yet, and `unsupported` for a runtime that keeps no logs.
 */
export function readContainerLog(runtime: Runtime, pod: Pod, request: LogRequest): AsyncIterable<Buffer> {
  const { container, previous = false, timestamps, limitBytes, ...options } = request;
  const id = chooseInstance(pod, container, previous);
  if (!runtime.logs) throw new PodwrightError('unsupported', 'this runtime keeps no logs');
  const entries = runtime.logs(instanceIdOf(id), options);
  return limited(entries, timestamps ? stamper() : ({ data }) => data, limitBytes ?? Infinity);
}

// Clients match these messages, so they are the kubelet's.
function chooseInstance(pod: Pod, container: string, previous: boolean): string {
  const status = containerStatus(pod, container);
  const where = `container "${container}" in pod "${pod.metadata.name}"`;
  const last = status?.lastState.terminated?.containerID;
  if (previous) {
    if (!last) throw new PodwrightError('conflict', `previous terminated ${where} not found`);
    return last;
  }
  const { running, terminated, waiting } = status?.state ?? {};
  // While a container backs off, its log is that of the instance that crashed.
  const id = running ? status?.containerID : (terminated?.containerID ?? last);
  if (id) return id;
  if (terminated) throw new PodwrightError('conflict', `${where} is terminated`);
  if (!waiting) throw new PodwrightError('conflict', `${where} is not available`);
  const why = PULL_REASONS[waiting.reason ?? ''] ?? waiting.reason ?? 'ContainerCreating';
  throw new PodwrightError('conflict', `${where} is waiting to start: ${why}`);
}

const PULL_REASONS: Record<string, string> = {
  ErrImagePull: "image can't be pulled",
  ImagePullBackOff: 'trying and failing to pull image',
};

/** Stamps each line once, however many entries it came in. */
function stamper(): (entry: LogEntry) => Buffer {
  const midLine = { stdout: false, stderr: false };
  return ({ timestamp, stream, data }) => {
    const goesOn = midLine[stream];
    midLine[stream] = data.at(-1) !== 0x0a;
    return goesOn ? data : Buffer.concat([Buffer.from(`${withNanoseconds(timestamp)} `), data]);
  };
}

/** A fixed width keeps the columns straight, and lets stamps be sorted as text. */
function withNanoseconds(timestamp: string): string {
  return timestamp.replace(/(?:\.(\d+))?(?=Z$|[+-]\d\d:\d\d$)/, (_, decimals: string = '') => {
    return `.${decimals.padEnd(9, '0')}`;
  });
}

async function* limited(
  entries: AsyncIterable<LogEntry>,
  format: (entry: LogEntry) => Buffer,
  limitBytes: number,
): AsyncIterable<Buffer> {
  let left = limitBytes;
  for await (const entry of entries) {
    const bytes = format(entry);
    yield bytes.length > left ? bytes.subarray(0, left) : bytes;
    left -= bytes.length;
    if (left <= 0) return;
  }
}
