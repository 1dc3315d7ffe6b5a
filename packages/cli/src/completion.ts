import type { Command, Option } from 'commander';

export const SHELLS = ['bash', 'zsh', 'fish'] as const;
export type Shell = (typeof SHELLS)[number];

const POD_COMMANDS = ['get', 'logs', 'explain', 'exec', 'port-forward'];
const POD_NAMES = 'podwright get --names 2>/dev/null';

const optionsOf = (command: Command): Option[] => command.createHelp().visibleOptions(command);
const wordsOf = (command: Command): string[] => command.registeredArguments.flatMap((given) => given.argChoices ?? []);

/** Made from the program itself, so that it cannot fall behind it. */
export function completionScript(program: Command, shell: Shell): string {
  if (shell === 'fish') return fish(program);
  return (shell === 'zsh' ? 'autoload -U +X bashcompinit && bashcompinit\n' : '') + bash(program);
}

function bash(program: Command): string {
  const cases = program.commands.flatMap((command) => {
    const name = command.name();
    const options = optionsOf(command);
    const values = options
      .filter(({ required }) => required)
      .map(({ long, short, argChoices = [] }) => {
        const patterns = [long, short].filter(Boolean).map((flag) => `${name}:${flag}:*`);
        return `${patterns.join(' | ')}) words='${argChoices.join(' ')}' ;;`;
      });
    const operands = POD_COMMANDS.includes(name) ? `$(${POD_NAMES})` : `'${wordsOf(command).join(' ')}'`;
    const flags = options.map(({ long }) => long).join(' ');
    return [...values, `${name}:*:-*) words='${flags}' ;;`, `${name}:*) words=${operands} ;;`];
  });
  return `_podwright() {
  local word=\${COMP_WORDS[COMP_CWORD]} words=''
  if ((COMP_CWORD == 1)); then
    words='${program.commands.map((command) => command.name()).join(' ')} --help --version'
  else
    case "\${COMP_WORDS[1]}:\${COMP_WORDS[COMP_CWORD - 1]}:$word" in
      ${cases.join('\n      ')}
    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _podwright podwright
`;
}

function fish(program: Command): string {
  const quoted = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;
  const lines = program.commands.flatMap((command) => {
    const name = command.name();
    const within = `-n '__fish_seen_subcommand_from ${name}'`;
    const operands = POD_COMMANDS.includes(name) ? `(${POD_NAMES})` : wordsOf(command).join(' ');
    const flags = optionsOf(command).map(({ long, short, required, argChoices, description }) => {
      const value = argChoices ? ` -x -a '${argChoices.join(' ')}'` : required ? ' -r' : '';
      return `${within} -l ${long?.slice(2)}${short ? ` -s ${short.slice(1)}` : ''}${value} -d ${quoted(description)}`;
    });
    return [
      `-f -n __fish_use_subcommand -a ${name} -d ${quoted(command.summary())}`,
      ...(operands ? [`-f ${within} -a ${quoted(operands)}`] : []),
      ...flags,
    ];
  });
  return lines.map((line) => `complete -c podwright ${line}\n`).join('');
}
