import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, PodwrightError, withDeadline, type Plugin, type PluginHost } from '@podwright/contracts';
import { runProgram } from '@podwright/machine';
import { textOrEmpty } from './read-text';

/** But for `procSys`, these are the KubeletConfiguration's fields of the same names, with its defaults. */
export interface KernelSettingsOptions {
  /** Refuses to start if a tunable differs, in place of setting it. */
  protectKernelDefaults?: boolean;
  /** Makes the chain by which kube-proxy and network plugins tell which iptables backend the host uses. */
  makeIPTablesUtilChains?: boolean;
  /** Defaults to `/proc/sys`. */
  procSys?: string;
}

/** Large forks succeed, the OOM killer runs, a panic reboots, and root has a keyring for each container. */
const TUNABLES = {
  'vm/overcommit_memory': 1,
  'vm/panic_on_oom': 0,
  'kernel/panic': 10,
  'kernel/panic_on_oops': 1,
  'kernel/keys/root_maxkeys': 1_000_000,
  'kernel/keys/root_maxbytes': 25_000_000,
};
const HINT_CHAIN = 'KUBE-IPTABLES-HINT';

/** Sets the kubelet's kernel tunables and iptables hint. It changes the whole machine, so list it only on a cluster's node. */
export function kernelSettings(options: KernelSettingsOptions = {}): Plugin {
  const { protectKernelDefaults = false, makeIPTablesUtilChains = true, procSys = '/proc/sys' } = options;
  return {
    name: 'kernel-settings',
    async start(host) {
      for (const [name, wanted] of Object.entries(TUNABLES)) {
        const actual = await textOrEmpty(join(procSys, name));
        if (actual === '' || actual === String(wanted)) continue;
        const setting = `${name.replaceAll('/', '.')}=${wanted}`;
        if (protectKernelDefaults) {
          const message = `protectKernelDefaults is set, and ${name} is ${actual}. Run sysctl -w ${setting}, or unset it.`;
          throw new PodwrightError('invalid-config', message);
        }
        await writeFile(join(procSys, name), String(wanted)).catch((error: unknown) =>
          host.log.warn(`Cannot set ${setting}: ${messageOf(error)}`),
        );
      }
      // Another program may hold the lock of iptables for a while, and no pod waits for the hint.
      if (makeIPTablesUtilChains) for (const program of ['iptables', 'ip6tables']) void makeHintChain(host, program);
    },
  };
}

async function makeHintChain({ clock, signal, log }: PluginHost, program: string): Promise<void> {
  const command = [program, '-w', '-t', 'mangle', '-N', HINT_CHAIN];
  try {
    await withDeadline({ clock, signal, ms: 60_000, what: program }, (inner) => runProgram(command, inner));
  } catch (error) {
    // A machine may lack the program or IPv6, and needs no hint then.
    if (!/exists/.test(messageOf(error))) log.debug(`Cannot make the chain ${HINT_CHAIN}: ${messageOf(error)}`);
  }
}
