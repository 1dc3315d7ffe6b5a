import { kinds } from '@podwright/kubelet';
import type { PublishRequest } from '@podwright/stack';
import { InvalidArgumentError, Option } from 'commander';
import { outputOption, typed } from './option';
import { policyOptions, runtimeOptions, type PodFlags } from './pod-flags';

export interface RunFlags extends PodFlags {
  output: 'text' | 'json';
  rootDir?: string;
  v?: number;
  publish?: PublishRequest[];
  volumes?: string;
  watch?: boolean;
  /** The Job's name. */
  until?: string;
  then?: string;
  /** Milliseconds. */
  timeout?: number;
}

function parsePublish(text: string, earlier: PublishRequest[] = []): PublishRequest[] {
  const [, hostPort, service, port] = /^(?:(\d+):)?(?:svc|services?)\/([^:]+):([^:]+)$/.exec(text) ?? [];
  if (!service || !port || Number(hostPort) > 65535) {
    throw new InvalidArgumentError('It must be [HOSTPORT:]svc/NAME:PORT, such as 8080:svc/web:80.');
  }
  return [...earlier, { service, port, hostPort: hostPort ? Number(hostPort) : undefined }];
}

function parseUntil(text: string): string {
  const name = /^(?:cron)?jobs?(?:\.batch)?\/(.+)$/i.exec(text)?.[1];
  if (!name) throw new InvalidArgumentError('It must be job/NAME.');
  return name;
}

export function runOptions(): Option[] {
  const ending = [
    new Option('--until <job/name>', 'end when this Job does: with 0 if it completed, and 1 if not')
      .argParser(parseUntil)
      .conflicts('then'),
    new Option('--then <command>', 'once all is Ready, run this on the host, and end with its status'),
    typed('--timeout <duration>', 'fail if all is not Ready, or the Job has not ended, by then', kinds.duration),
  ];
  return [
    new Option('-p, --publish <[hostport:]svc/name:port>', 'open a Service on 127.0.0.1; may be repeated').argParser(
      parsePublish,
    ),
    typed('--volumes <folder>', 'keep the claims there, for the next run', kinds.path),
    new Option('-w, --watch', 'apply the manifests again when they are edited'),
    outputOption(),
    typed('--root-dir <folder>', "where to make the run's own folder (default: among the temporary files)", kinds.path),
    typed('-v, --v <level>', 'how much to say; 4 and up adds detail', kinds.integer(0)),
    ...ending.map((option) => option.helpGroup('Ending a run:')),
    ...runtimeOptions('what runs the containers; by default Docker if it answers, then CRI'),
    ...policyOptions(),
  ];
}
