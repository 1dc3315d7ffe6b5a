import type { Cancel } from './clock';
import { serviceKey } from './services';

/** What a CSI driver or device plugin says of itself on its socket under `plugins_registry`. */
export interface RegisteredPlugin {
  name: string;
  /** The path of the socket that it serves its own protocol on. */
  endpoint: string;
  versions: string[];
}

export interface PluginRegistration {
  /**
   * Registers each plugin of this type. The signal aborts when its socket goes or is made anew. If `register` rejects,
   * the plugin is told why, and it is tried again.
   */
  handle(
    type: 'CSIPlugin' | 'DevicePlugin' | (string & {}),
    register: (plugin: RegisteredPlugin, signal: AbortSignal) => Promise<void>,
  ): Cancel;
}

export const PLUGIN_REGISTRATION = serviceKey<PluginRegistration>('plugin-registration');
