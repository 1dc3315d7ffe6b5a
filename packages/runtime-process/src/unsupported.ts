import { PodwrightError, type Container, type ContainerConfig, type Pod, type Problem } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';

interface Rule {
  field: string;
  isBrokenBy(container: Pick<Container, 'command' | 'args' | 'tty'>): boolean;
  /** Said of the field, in a manifest. */
  problem: string;
  /** Said of the container, when it is created. */
  refusal: string;
}

const RULES: Rule[] = [
  {
    field: 'command',
    isBrokenBy: ({ command = [], args = [] }) => command.length + args.length === 0,
    problem: 'this runtime has no images to take a command from. Set one',
    refusal: 'has no command, and the process runtime has no images. Set command',
  },
  {
    field: 'tty',
    isBrokenBy: ({ tty }) => Boolean(tty),
    problem: 'this runtime has no terminals. Remove the field',
    refusal: 'sets tty, and the process runtime has no terminals. Remove tty',
  },
];

export function unsupported(pod: Pod): Problem[] {
  return containersOf(pod).flatMap(({ container, path }) =>
    RULES.filter((rule) => rule.isBrokenBy(container)).map(({ field, problem }) => ({
      path: [...path, field],
      message: problem,
    })),
  );
}

export function checkRunnable({ name, command, args, spec }: ContainerConfig): void {
  const broken = RULES.find((rule) => rule.isBrokenBy({ command, args, tty: spec.tty }));
  if (broken)
    throw new PodwrightError('unsupported', `Container ${name} ${broken.refusal}, or use a container runtime.`);
}
