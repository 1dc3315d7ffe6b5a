import type { Exit, Instance, Sandbox } from '@podwright/contracts';
import type { ContainerInspectInfo } from 'dockerode';
import { recordOf, type PodRecord } from './labels';

/** The little that is kept of an inspection, which also holds the container's environment. */
export interface Inspected {
  id: string;
  /** Docker's name for its state, as a listing gives it too. */
  status: string;
  running: boolean;
  pid: number;
  tty: boolean;
  stdinOnce: boolean;
  stopSignal: string;
  logFile?: string;
  /** The size at which Docker rotates it. */
  maxLogBytes?: number;
  /** The folder of its writable layer, with a storage driver that tells. */
  layerFolder?: string;
  pod?: PodRecord['pod'];
  sandbox?: Sandbox;
  instance?: Instance;
}

type Recorded<Kind> = Extract<PodRecord, { kind: Kind }>;

const KILLED = 137;
const OOM_LAG_MS = 100;

export function observe(details: ContainerInspectInfo): Inspected {
  const { Id, State, Config } = details;
  const record = recordOf(Config.Labels);
  const logOptions = details.HostConfig?.LogConfig?.Config as Record<string, string> | undefined;
  return {
    id: Id,
    status: State.Status,
    running: State.Running,
    pid: State.Pid,
    tty: Config.Tty,
    stdinOnce: Config.StdinOnce,
    stopSignal: (Config as { StopSignal?: string }).StopSignal || 'SIGTERM',
    logFile: details.LogPath || undefined,
    maxLogBytes: Number(logOptions?.['max-size']) || undefined,
    layerFolder: (details.GraphDriver?.Data as { UpperDir?: string } | null)?.UpperDir,
    pod: record?.pod,
    sandbox: record?.kind === 'sandbox' ? toSandbox(details, record) : undefined,
    instance: record?.kind === 'instance' ? toInstance(details, record) : undefined,
  };
}

function toSandbox(
  details: ContainerInspectInfo,
  { attempt, annotations, relayedPorts }: Recorded<'sandbox'>,
): Sandbox {
  const { Networks, Ports } = details.NetworkSettings;
  const network = Networks?.bridge ?? Object.values(Networks ?? {})[0];
  const relays = relayedPorts.flatMap((port) => {
    const binding = Ports?.[`${port}/tcp`]?.find(({ HostIp }) => HostIp === '127.0.0.1');
    return binding ? [[port, { host: binding.HostIp, port: Number(binding.HostPort) }] as const] : [];
  });
  return {
    id: details.Id,
    attempt,
    state: details.State.Running ? 'ready' : 'stopped',
    createdAt: Date.parse(details.Created),
    ips: network ? [network.IPAddress, network.GlobalIPv6Address].filter(Boolean) : [],
    hostNetwork: details.HostConfig.NetworkMode === 'host',
    annotations,
    ...(relays.length > 0 && { relays: Object.fromEntries(relays) }),
  };
}

function toInstance({ Id, Image, Created, State }: ContainerInspectInfo, record: Recorded<'instance'>): Instance {
  const { kind: _kind, pod: _pod, ...recorded } = record;
  const createdAt = Date.parse(Created);
  const exit = State.Running ? undefined : exitOf(State, createdAt);
  const state = State.Running ? 'running' : exit ? 'exited' : State.Status === 'created' ? 'created' : 'unknown';
  return { ...recorded, id: Id, imageId: Image, state, createdAt, startedAt: timeOf(State.StartedAt), exit };
}

function exitOf(state: ContainerInspectInfo['State'], createdAt: number): Exit | undefined {
  const finishedAt = timeOf(state.FinishedAt);
  // A container that could not be started stays "created", with an error and a code.
  if (!timeOf(state.StartedAt) && (state.Error || state.ExitCode)) {
    return {
      code: state.ExitCode || 128,
      finishedAt: finishedAt ?? createdAt,
      reason: 'StartError',
      message: state.Error,
    };
  }
  if (finishedAt === undefined) return undefined;
  return { code: state.ExitCode, finishedAt, ...(state.OOMKilled && { reason: 'OOMKilled' }) };
}

/** How much longer an exit may yet be marked as an OOM kill, whose notice takes another way to Docker than the exit. */
export function oomMarkDueInMs({ State, HostConfig }: ContainerInspectInfo, now: number): number {
  if (State.Running || State.ExitCode !== KILLED || State.OOMKilled || !HostConfig.Memory) return 0;
  return Math.min(OOM_LAG_MS, Date.parse(State.FinishedAt) + OOM_LAG_MS - now);
}

/** Docker writes "never" as the year 1. */
function timeOf(text: string): number | undefined {
  const time = Date.parse(text);
  return time > 0 ? time : undefined;
}
