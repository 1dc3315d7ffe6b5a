import { join } from 'node:path';
import { feature } from '../feature';
import { boolean } from '../settings/kinds';
import { setting } from '../settings/setting';
import { cluster } from './cluster';

export const pluginRegistration = feature({
  name: 'plugin-registration',
  async create(_, kubelet) {
    if (!kubelet.backend.runtime.capabilities.mounts) return undefined;
    const directory = join(kubelet.rootDir, 'plugins_registry');
    return (await import('@podwright/plugin-registration')).pluginRegistration({ directory });
  },
});

export const storage = feature({
  name: 'storage',
  settings: { enableControllerAttachDetach: setting(boolean, true, { flag: 'enable-controller-attach-detach' }) },
  async create({ enableControllerAttachDetach }, kubelet) {
    if (!kubelet.backend.runtime.capabilities.mounts) return undefined;
    return (await import('@podwright/storage')).storage({
      rootDir: kubelet.rootDir,
      ignoredKinds: kubelet.userVolumeKinds,
      standalone: !(await kubelet.pluginOf(cluster)),
      controllerAttachDetach: enableControllerAttachDetach,
    });
  },
});
