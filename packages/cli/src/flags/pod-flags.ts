import { kinds, RUNTIMES, type RuntimeName } from '@podwright/kubelet';
import { Option } from 'commander';
import { choice, typed } from './option';

export { RUNTIMES, type RuntimeName };

export interface RuntimeFlags {
  runtime?: RuntimeName;
  containerRuntimeEndpoint?: string;
  podInfraContainerImage?: string;
}

export interface PluginFlags {
  plugin?: string[];
  /** Each is `MODULE=JSON`. */
  pluginOptions?: string[];
}

/** What `run` and `agent` both take. */
export interface PodFlags extends RuntimeFlags, PluginFlags {
  /** Milliseconds. */
  minProbePeriod: number;
  minRestartBackoff: number;
  probeHosts: 'any' | 'pod-only';
  readinessSidecars: 'all' | 'probed-only';
  terminatingReadiness: 'probe' | 'not-ready';
}

export function pluginOptions(): Option[] {
  return [
    new Option('--plugin <module>', 'load a plugin from a file or a package; may be repeated'),
    new Option('--plugin-options <module=json>', "the argument of that plugin's function; may be repeated"),
  ].map((option) => option.argParser((given: string, earlier: string[] = []) => [...earlier, given]));
}

export function runtimeOptions(description: string): Option[] {
  return [
    choice('--runtime <name>', description, RUNTIMES),
    new Option('--container-runtime-endpoint <url>', 'the CRI socket, such as unix:///run/containerd/containerd.sock'),
    new Option('--pod-infra-container-image <image>', 'the pause image, on Docker'),
    ...pluginOptions(),
  ].map((option) => option.helpGroup('Runtime:'));
}

export function policyOptions(): Option[] {
  return [
    typed('--min-probe-period <duration>', 'the shortest period that a pod may ask for', kinds.duration).default(
      100,
      '100ms',
    ),
    typed('--min-restart-backoff <duration>', 'the shortest back-off that a pod may ask for', kinds.duration).default(
      1000,
      '1s',
    ),
    choice('--probe-hosts <which>', 'where probes and hooks may connect', ['any', 'pod-only'], 'any'),
    choice(
      '--readiness-sidecars <which>',
      "the sidecars that count toward a pod's Ready",
      ['all', 'probed-only'],
      'all',
    ),
    choice('--terminating-readiness <rule>', 'what decides Ready during termination', ['probe', 'not-ready'], 'probe'),
  ].map((option) => option.helpGroup('Probes and restarts:'));
}
