import type { Runtime } from '@podwright/contracts';

/** What the suite needs a container or an exec to do, in this order. */
export interface ContractProgram {
  /** On SIGTERM it exits with this code, or goes on. This holds by the time that it writes anything. */
  onTerm?: number | 'ignore';
  stdout?: string;
  stderr?: string;
  /** Without this it runs until it is stopped. */
  exit?: { code: number; afterMs: number };
}

export interface RuntimeFixture {
  /** Each check makes pods of its own and removes them, so checks may run at the same time. */
  runtime: Runtime;
  /** One that is on the machine, for a runtime that has images. */
  image?: string;
  /**
   * Expresses a program as a command for this runtime. Leave it out if containers have a POSIX `sh` and its usual
   * tools: the suite then also looks at the environment, mounts, users and limits from the inside.
   */
  command?(program: ContractProgram): string[];
  /** A command that cannot be started. By default, a path that does not exist. */
  unrunnable?: string[];
  /** A second runtime on the same daemon, as the next agent would make it. Needed with `outlivesAgent`. */
  successor?: Runtime;
  /** For a runtime that has a daemon: one that is pointed at where none answers. */
  unreachable?: Runtime;
}

const quote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

export function shellCommand({ onTerm, stdout, stderr, exit }: ContractProgram): string[] {
  const steps = [
    onTerm !== undefined && `trap '${onTerm === 'ignore' ? '' : `exit ${onTerm}`}' TERM`,
    stdout && `printf %s ${quote(stdout)}`,
    stderr && `printf %s ${quote(stderr)} >&2`,
    // A shell runs a trap during `wait`, but not during a command in the foreground.
    exit?.afterMs !== 0 && `sleep ${exit ? exit.afterMs / 1000 : 600} >/dev/null 2>&1 & wait`,
    `exit ${exit?.code ?? 0}`,
  ];
  return ['sh', '-c', steps.filter(Boolean).join('\n')];
}
