import { feature } from '../feature';
import { duration, path } from '../settings/kinds';
import { optional, setting } from '../settings/setting';

export const staticPods = feature({
  name: 'static-pods',
  settings: {
    staticPodPath: optional(path, { flag: 'pod-manifest-path', help: 'a folder of static pods, or one file' }),
    fileCheckFrequency: setting(duration, '20s', { flag: 'file-check-frequency' }),
  },
  async create({ staticPodPath, fileCheckFrequency }) {
    if (!staticPodPath) return undefined;
    return (await import('@podwright/manifests')).staticPods({ path: staticPodPath, rescanMs: fileCheckFrequency });
  },
});
