import { kubeletFlags, type KubeletFlag } from '@podwright/kubelet';
import { Option, type Command } from 'commander';
import { policyOptions, runtimeOptions, type PodFlags } from './pod-flags';

export interface AgentFlags extends PodFlags {
  /** By name, and as they were typed. */
  kubelet: Record<string, string>;
}

/** As the kubelet reads them, a repeated list or map adds up, and `-v=2` is `-v 2`. */
function kubeletOption({ name, placeholder, help }: KubeletFlag): Option {
  const names = name === 'v' ? '-v, --v' : `--${name}`;
  const option = new Option(`${names} ${placeholder ? `<${placeholder}>` : '[value]'}`, help);
  const addsUp = placeholder?.endsWith(',...');
  return (placeholder ? option : option.preset('true'))
    .argParser((given: string, earlier?: string) =>
      addsUp && earlier ? `${earlier},${given}` : given.replace(/^=/, ''),
    )
    .hideHelp(!help)
    .helpGroup("The kubelet's flags:");
}

export function agentOptions(): Option[] {
  const own = [...runtimeOptions('what runs the containers; cri by default'), ...policyOptions()];
  const kubelets = kubeletFlags().filter(({ name }) => !own.some((option) => option.name() === name));
  return [...kubelets.map(kubeletOption), ...own];
}

export function agentFlagsOf(command: Command): AgentFlags {
  const values = command.opts<Record<string, unknown>>();
  const typed = command.options.flatMap((option) => {
    const value = values[option.attributeName()];
    return typeof value === 'string' || value === true ? [[option.name(), String(value)] as const] : [];
  });
  return { ...command.opts<PodFlags>(), kubelet: Object.fromEntries(typed) };
}
