import { feature } from '../feature';

export const devices = feature({
  name: 'devices',
  async create(_, { rootDir, backend }) {
    const { devices: takesDevices, extendedResources: hasItsOwn } = backend.runtime.capabilities;
    if (!takesDevices || hasItsOwn) return undefined;
    return (await import('@podwright/devices')).devices({ rootDir });
  },
});
