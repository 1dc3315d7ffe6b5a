import { Option, type Command } from 'commander';
import { INERT_FLAGS, SETTINGS, type Setting } from '../config/settings';
import { address, listOf, mapOf, path, text } from '../config/kinds';
import { typed } from './option';
import { policyOptions, runtimeOptions, type PodFlags } from './pod-flags';

export interface AgentFlags extends PodFlags {
  config?: string;
  configDir?: string;
  kubeconfig?: string;
  hostnameOverride?: string;
  nodeIp?: string[];
  nodeLabels?: Record<string, string>;
  rootDir: string;
  certDir?: string;
  unsafeHostProcesses?: boolean;
  /** Those that stand for a field of the configuration file, or for nothing: by name, and as they were typed. */
  kubelet: Record<string, string | undefined>;
}

/** The flags for fields that `--help` shows. The kubelet deprecates the rest in favour of the file. */
const DESCRIBED: Record<string, string> = {
  'pod-manifest-path': 'a folder of static pods, or one file',
  'register-with-taints': 'taints for the Node, when it is created',
  'feature-gates': "the kubelet's gates",
  v: 'how much to log; 4 and up adds detail',
};

/** As the kubelet reads them, a repeated list or map adds up, and `-v=2` is `-v 2`. */
function kubeletOption(flag: string, placeholder: string | undefined): Option {
  const names = flag === 'v' ? '-v, --v' : `--${flag}`;
  const option = new Option(`${names} ${placeholder ? `<${placeholder}>` : '[value]'}`, DESCRIBED[flag]);
  const addsUp = placeholder?.endsWith(',...');
  return (placeholder ? option : option.preset('true'))
    .argParser((given: string, earlier?: string) =>
      addsUp && earlier ? `${earlier},${given}` : given.replace(/^=/, ''),
    )
    .hideHelp(!(flag in DESCRIBED));
}

function labelsOption(): Option {
  const option = typed('--node-labels <key=value,...>', 'labels for the Node', mapOf(text));
  const parse = option.parseArg!;
  return option.argParser((given, earlier: object | undefined) => ({ ...earlier, ...parse<object>(given, {}) }));
}

export function agentOptions(): Option[] {
  const shared = [...runtimeOptions('what runs the containers; cri by default'), ...policyOptions()];
  const settings: Setting<unknown>[] = Object.values(SETTINGS);
  const forFields = settings.flatMap(({ flag, kind }) =>
    !flag || shared.some((option) => option.name() === flag) ? [] : kubeletOption(flag, kind.placeholder),
  );
  const kubelets = [
    typed('--config <file>', 'a KubeletConfiguration', path),
    typed('--config-dir <folder>', 'more of them, named *.conf, to lay over it', path),
    typed('--kubeconfig <file>', 'the cluster to join; without it, static pods run alone', path),
    new Option('--hostname-override <name>', "the Node's name (default: the host's)"),
    typed('--node-ip <ip,...>', "the Node's addresses (default: that of the default route)", listOf(address)),
    labelsOption(),
    typed('--root-dir <folder>', 'where volumes and checkpoints are kept', path).default('/var/lib/kubelet'),
    typed('--cert-dir <folder>', 'where a self-signed certificate is kept (default: pki in the root folder)', path),
    ...forFields,
    ...INERT_FLAGS.map((flag) => kubeletOption(flag, undefined)),
  ];
  return [
    ...kubelets.map((option) => option.helpGroup("The kubelet's flags:")),
    ...shared,
    new Option(
      '--unsafe-host-processes',
      "join a cluster on the process runtime: its pods' commands run on this host",
    ).helpGroup('Runtime:'),
  ];
}

export function agentFlagsOf(command: Command): AgentFlags {
  const values = command.opts();
  const typedAs = command.options.map((option) => [option.name(), values[option.attributeName()]] as const);
  const kubelet = Object.fromEntries(
    typedAs.filter((entry): entry is [string, string] => typeof entry[1] === 'string'),
  );
  return { ...command.opts<AgentFlags>(), kubelet };
}
