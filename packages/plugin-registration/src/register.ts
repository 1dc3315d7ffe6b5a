import {
  messageOf,
  onAbort,
  PodwrightError,
  retryDelay,
  sleep,
  withDeadline,
  type PluginHost,
  type PluginRegistration,
} from '@podwright/contracts';
import { createClient } from '@podwright/grpc-wire';
import { schema, type PluginInfo } from './generated/registration';

export type Handlers = Map<string, Parameters<PluginRegistration['handle']>[1]>;

const CALL_TIMEOUT_MS = 10_000;
const LONGEST_RETRY_MS = 122_000;
/** A socket shows before its server listens, and a handler comes when its plugin starts. Both take under this many tries. */
const QUIET_TRIES = 6;

/** Tries to register the plugin on this socket until that succeeds or the signal aborts. */
export async function keepRegistered(
  socket: string,
  { handlers, clock, log, signal }: { handlers: Handlers } & Pick<PluginHost, 'clock' | 'log' | 'signal'>,
): Promise<void> {
  const client = createClient(schema, { socket, peer: 'plugin' });
  const inTime = <T>(call: (signal: AbortSignal) => Promise<T>): Promise<T> =>
    withDeadline({ clock, ms: CALL_TIMEOUT_MS, signal, what: `The plugin at ${socket}` }, call);
  const notify = (error?: string): Promise<unknown> =>
    inTime((inner) => client.call('NotifyRegistrationStatus', { pluginRegistered: !error, error }, inner));

  async function register({ type, name, endpoint, supportedVersions: versions }: PluginInfo): Promise<void> {
    const attempt = new AbortController();
    const unlisten = onAbort(signal, () => attempt.abort());
    try {
      const handler = handlers.get(type);
      if (!handler) throw new PodwrightError('unsupported', `This node takes no plugin of the type "${type}"`);
      await handler({ name, versions, endpoint: endpoint.replace(/^unix:(\/\/)?/, '') || socket }, attempt.signal);
      await notify();
      log.info('A plugin has registered', { type, name });
    } catch (error) {
      attempt.abort();
      unlisten();
      await notify(messageOf(error)).catch(() => {});
      throw error;
    }
  }

  let lastError = '';
  for (let tries = 1; ; tries++) {
    let isAsked = false;
    try {
      const info = await inTime((inner) => client.call('GetInfo', {}, inner));
      // Registrars exit when they are told of a failure, so none is told too soon that it has no handler.
      isAsked = handlers.has(info.type) || tries > QUIET_TRIES;
      if (isAsked) return await register(info);
    } catch (error) {
      signal.throwIfAborted();
      if ((isAsked || tries > QUIET_TRIES) && lastError !== messageOf(error)) {
        lastError = messageOf(error);
        log.warn('A plugin could not register, and will be tried again', { socket, error: lastError });
      }
    } finally {
      client.close();
    }
    await sleep(clock, retryDelay(tries, LONGEST_RETRY_MS), signal);
  }
}
