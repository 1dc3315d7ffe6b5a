import { mkdir } from 'node:fs/promises';
import {
  messageOf,
  PLUGIN_REGISTRATION,
  PodwrightError,
  provide,
  type Plugin,
  type PluginRegistration,
} from '@podwright/contracts';
import type { Handlers } from './register';
import { watchSockets } from './watch-sockets';

export interface PluginRegistrationOptions {
  /** The kubelet's is `plugins_registry` in its root folder. */
  directory: string;
}

/** Provides `PLUGIN_REGISTRATION`. gRPC is loaded when the first socket appears. */
export function pluginRegistration({ directory }: PluginRegistrationOptions): Plugin {
  const handlers: Handlers = new Map();
  const registration: PluginRegistration = {
    handle(type, register) {
      if (handlers.has(type)) throw new PodwrightError('conflict', `Two plugins handle the registration of ${type}`);
      handlers.set(type, register);
      return () => void (handlers.get(type) === register && handlers.delete(type));
    },
  };
  return {
    name: 'plugin-registration',
    provides: [provide(PLUGIN_REGISTRATION, () => registration)],
    async start({ clock, log, signal: lifetime }) {
      const warn = (error: unknown): void =>
        log.warn('CSI drivers and device plugins cannot register', { directory, error: messageOf(error) });
      await mkdir(directory, { recursive: true, mode: 0o750 }).catch(warn);
      watchSockets(directory, { clock, signal: lifetime, onError: warn }, (socket, signal) => {
        import('./register')
          .then(({ keepRegistered }) => keepRegistered(socket, { handlers, clock, log, signal }))
          .catch((error: unknown) => signal.aborted || warn(error));
      });
    },
  };
}
