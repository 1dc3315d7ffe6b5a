import type { Plugin, PluginHost } from '@podwright/contracts';
import { createPodSetup } from './create-pod-setup';
import type { PodSetupOptions } from './options';
import { forbiddenSysctls } from './sandbox/sysctls';

/** Supplies the pod setup. Like the kubelet, it rejects a pod with a forbidden sysctl outright. */
export function podSetup(options: PodSetupOptions = {}): Plugin {
  let host: PluginHost | undefined;
  const recordNodeEvent: PluginHost['recordNodeEvent'] = (event) => host?.recordNodeEvent(event);
  return {
    name: 'pod-setup',
    setup(context) {
      const withNodeEvents = { ...context, recordNodeEvent };
      return createPodSetup(withNodeEvents, options);
    },
    start: (started) => void (host = started),
    admit(soFar, { pod }) {
      const [forbidden] = forbiddenSysctls(pod, options.allowedUnsafeSysctls);
      return soFar ?? (forbidden && { reason: 'SysctlForbidden', message: forbidden.message });
    },
  };
}
