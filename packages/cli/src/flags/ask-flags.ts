import { kinds } from '@podwright/kubelet';
import { Option } from 'commander';
import { outputOption, typed } from './option';

function scopeOptions(): Option[] {
  return [
    new Option('-n, --namespace <name>', 'look in this namespace alone'),
    new Option('-A, --all-namespaces', 'look in every namespace, as happens without -n').hideHelp(),
    new Option('--from <process>', 'ask one process alone: agent, run, or a name such as run-4711'),
  ];
}

export const askOptions = (): Option[] => [...scopeOptions(), outputOption()];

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

export function execOptions(): Option[] {
  return [
    containerOption("which container (default: the pod's first)"),
    new Option('-i, --stdin', 'pass standard input to the command'),
    new Option('-t, --tty', 'give the command a terminal'),
    ...scopeOptions(),
  ];
}

export function portForwardOptions(): Option[] {
  return [new Option('--address <ip,...>', 'where to listen').default('127.0.0.1'), ...scopeOptions()];
}
