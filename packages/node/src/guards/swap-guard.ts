import { PodwrightError, type Plugin } from '@podwright/contracts';
import { swapDevices } from '@podwright/machine';

/** Refuses to start on a machine that has swap turned on, as the kubelet does with `failSwapOn`. */
export function swapGuard(): Plugin {
  return {
    name: 'swap-guard',
    async guard() {
      const devices = await swapDevices();
      if (devices.length === 0) return;
      const fix = 'Turn it off with swapoff -a, or set failSwapOn to false.';
      throw new PodwrightError('invalid-config', `Swap is on (${devices.join(', ')}), and failSwapOn is set. ${fix}`);
    },
  };
}
