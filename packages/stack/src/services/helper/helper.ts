import { randomUUID } from 'node:crypto';
import { messageOf, sleep, withDeadline, type PluginHost, type PodFeed, type PodView } from '@podwright/contracts';
import { connectToHelper, type Connection } from './client';
import { CONTROL_PORT, helperPod } from './pod';
import type { RunMethods } from './program';

export interface Helper {
  /** Resolves once it is connected, or has been given up. */
  started: Promise<void>;
  /** Resolves once it has a sandbox, or is slow to get one, or has been given up. */
  sandboxed: Promise<void>;
  /** Resolves to whether its image must be pulled first. */
  mustPull: Promise<boolean>;
  /** Absent while it restarts, and for good once it has been given up. */
  connection(): Connection | undefined;
  /** Whether this process reaches pods only through it. */
  isRelayed(): boolean;
}

interface HelperOptions {
  image: string;
  host: PluginHost;
  feed: PodFeed;
  methods: RunMethods;
  /** Called for each connection after the first. */
  onReconnect: () => void;
}

const START_TIMEOUT_MS = 60_000;
const PULL_TIMEOUT_MS = 300_000;
/** Pods wait no longer for its sandbox, so that a fault which blocks every sandbox shows in their statuses. */
const SANDBOX_WAIT_MS = 1000;
/** Nothing tells when the helper's program listens, and every pod waits for it. */
const FIRST_CONNECT_RETRY_MS = 10;
const RECONNECT_RETRY_MS = 200;
const ROUTINE_WAITS = [undefined, 'ContainerCreating', 'PodInitializing'];

/** Starts the helper pod and stays connected to it. If it does not start, that is one warning. */
export function startHelper({ image, host, feed, methods, onReconnect }: HelperOptions): Helper {
  const { clock, log, signal } = host;
  const token = randomUUID();
  const pod = helperPod({ image, token });
  const view = (): PodView | undefined => host.pods.get(pod.metadata.uid);
  let current: Connection | undefined;
  let onSandbox!: () => void;
  const sandboxed = new Promise<void>((resolve) => (onSandbox = resolve));

  async function tryToConnect(): Promise<Connection | undefined> {
    const { sandbox, pod: seen } = view() ?? {};
    if (!sandbox?.ips[0] || !seen?.status.containerStatuses?.[0]?.state.running) return undefined;
    const address = sandbox.relays?.[CONTROL_PORT] ?? { host: sandbox.ips[0], port: CONTROL_PORT };
    return connectToHelper({ address, token, methods, clock, signal }).catch(() => undefined);
  }

  async function connectFirst(within: AbortSignal): Promise<Connection> {
    for (const began = clock.monotonic(); ;) {
      const fault = faultOf(view());
      if (fault) throw new Error(fault);
      if (view()?.sandbox || clock.monotonic() - began >= SANDBOX_WAIT_MS) onSandbox();
      const connection = await tryToConnect();
      if (connection) return connection;
      await sleep(clock, FIRST_CONNECT_RETRY_MS, within);
    }
  }

  async function stayConnected(): Promise<void> {
    for (;;) {
      await current?.closed;
      current = undefined;
      await sleep(clock, RECONNECT_RETRY_MS, signal);
      current = await tryToConnect();
      if (current) onReconnect();
    }
  }

  async function start(): Promise<void> {
    const pulls = await mustPull;
    if (pulls) log.info(`Pulling ${image}, which relays for Services`);
    const ms = pulls ? PULL_TIMEOUT_MS : START_TIMEOUT_MS;
    try {
      current = await withDeadline({ clock, ms, signal, what: 'Its start' }, connectFirst);
      stayConnected().catch(() => {});
    } catch (error) {
      if (signal.aborted) return;
      feed.remove(pod);
      const fix = 'PODWRIGHT_HELPER_IMAGE can name another image, which needs node and ip.';
      log.warn(
        `Pods will not reach Services, because the helper (${image}) did not start: ${messageOf(error)}. ${fix}`,
      );
    }
  }

  feed.put(pod);
  const mustPull = Promise.resolve(host.runtime.images?.find(image, signal)).then(
    (found) => !found,
    () => false,
  );
  return {
    started: start().finally(onSandbox),
    sandboxed,
    mustPull,
    connection: () => current,
    isRelayed: () => !!view()?.sandbox?.relays?.[CONTROL_PORT],
  };
}

function faultOf(view: PodView | undefined): string | undefined {
  const { reason, message, containerStatuses } = view?.pod.status ?? {};
  if (reason) return message ?? reason;
  const { state, lastState } = containerStatuses?.[0] ?? {};
  const exit = lastState?.terminated;
  if (exit) return `it exited with code ${exit.exitCode}${exit.message ? `: ${exit.message.trim().slice(-300)}` : ''}`;
  const { waiting } = state ?? {};
  return ROUTINE_WAITS.includes(waiting?.reason) ? undefined : (waiting?.message ?? waiting?.reason);
}
