import { kinds } from '@podwright/kubelet';
import { Option } from 'commander';
import { outputOption, typed } from './option';

export function askOptions(): Option[] {
  return [
    new Option('-n, --namespace <name>', 'look in this namespace alone'),
    new Option('-A, --all-namespaces', 'look in every namespace, as happens without -n').hideHelp(),
    new Option('--from <process>', 'ask one process alone: agent, run, or a name such as run-4711'),
    outputOption(),
  ];
}

export const containerOption = (description: string): Option => new Option('-c, --container <name>', description);

export function logsOptions(): Option[] {
  return [
    containerOption("which container (default: the pod's first)"),
    new Option('-f, --follow', 'go on until the container exits'),
    new Option('-p, --previous', 'the log of the instance before the last restart'),
    typed('--tail <lines>', 'begin this many lines from the end', kinds.integer(-1)),
    typed('--since <duration>', 'begin this long ago', kinds.duration),
    new Option('--timestamps', 'begin each line with its time'),
  ];
}
