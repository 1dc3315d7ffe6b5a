import { join } from 'node:path';
import { feature } from '../feature';

export const rootDirLock = feature({
  name: 'root-dir-lock',
  create: async (_, { rootDir }) => (await import('@podwright/node')).rootDirLock({ rootDir }),
});

export const takeoverGuard = feature({
  name: 'takeover-guard',
  create: async (_, { rootDir, userVolumeKinds }) =>
    (await import('@podwright/node')).takeoverGuard({ rootDir, volumeKinds: userVolumeKinds }),
});

export const checkpoints = feature({
  name: 'file-checkpoints',
  create: async (_, { rootDir }) =>
    (await import('@podwright/node')).fileCheckpoints({ directory: join(rootDir, 'podwright', 'checkpoints') }),
});
