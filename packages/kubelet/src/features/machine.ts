import { feature } from '../feature';
import { boolean } from '../settings/kinds';
import { setting } from '../settings/setting';

export const swapGuard = feature({
  name: 'swap-guard',
  settings: { failSwapOn: setting(boolean, false, { flag: 'fail-swap-on' }) },
  create: async ({ failSwapOn }) => (failSwapOn ? (await import('@podwright/node')).swapGuard() : undefined),
});

export const kernelSettings = feature({
  name: 'kernel-settings',
  settings: {
    protectKernelDefaults: setting(boolean, false, { flag: 'protect-kernel-defaults' }),
    makeIPTablesUtilChains: setting(boolean, true, { flag: 'make-iptables-util-chains' }),
  },
  async create({ protectKernelDefaults, makeIPTablesUtilChains }, { backend, configuration }) {
    // Any other machine may be someone's laptop.
    const isClusterNode = backend.name === 'cri-runtime' && configuration.get('kubeconfig') && process.getuid?.() === 0;
    if (!isClusterNode) return undefined;
    return (await import('@podwright/node')).kernelSettings({ protectKernelDefaults, makeIPTablesUtilChains });
  },
});

export const machineReport = feature({
  name: 'machine-report',
  create: async (_, { machine, rootDir }) => (await import('@podwright/node')).machineReport({ ...machine, rootDir }),
});
