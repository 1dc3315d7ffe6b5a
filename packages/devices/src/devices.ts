import { join } from 'node:path';
import { PLUGIN_REGISTRATION, type Plugin, type PluginHost } from '@podwright/contracts';
import { admit } from './admission';
import { createDeviceManager, type DeviceManager } from './device-manager';
import { inheritFromKubelet } from './kubelet-checkpoint';
import { inheritedUids } from './records';
import { extendedResourceFields } from './requests';
import { openSockets } from './sockets';

export interface DevicesOptions {
  /** The kubelet's, such as `/var/lib/kubelet`. The sockets are in its `device-plugins` and `pod-resources`. */
  rootDir: string;
}

/**
 * Gives pods the devices of device plugins, and lets them ask for any other extended resource. List it straight after
 * `nodeAdmission`, whose count of devices it overrules.
 */
export function devices({ rootDir }: DevicesOptions): Plugin {
  return devicesWith(async (host) => {
    await inheritFromKubelet(host, join(rootDir, 'device-plugins', 'kubelet_internal_checkpoint'));
    const manager = createDeviceManager(host);
    await openSockets(rootDir, host, manager.inventory);
    return manager;
  });
}

/** The plugin around a manager, so that the simulation can have one with no sockets. */
export function devicesWith(startManager: (host: PluginHost) => Promise<DeviceManager>): Plugin {
  let manager: DeviceManager;
  return {
    name: 'devices',
    wants: [PLUGIN_REGISTRATION],
    async start(host) {
      manager = await startManager(host);
    },
    admit: (soFar, context) => admit(soFar, context, manager.inventory),
    steps: [
      {
        honours: extendedResourceFields,
        prepare: (context) => manager.prepare(context),
        adjustContainer: (request) => manager.adjustContainer(request),
        release: (uid) => manager.release(uid),
        list: inheritedUids,
      },
    ],
  };
}
