import { Argument, Command, Option } from 'commander';
import { version } from '../package.json';
import type { ExecFlags } from './ask/exec';
import type { ExplainFlags } from './ask/explain';
import type { GetFlags } from './ask/get';
import type { LogsFlags } from './ask/logs';
import type { PortForwardFlags } from './ask/port-forward';
import { completionScript, SHELLS, type Shell } from './completion';
import type { Context } from './context';
import { agentFlagsOf, agentOptions } from './flags/agent-flags';
import { askOptions, containerOption, execOptions, logsOptions, portForwardOptions } from './flags/ask-flags';
import { choice, outputOption } from './flags/option';
import { pluginOptions, RUNTIMES } from './flags/pod-flags';
import { runOptions, type RunFlags } from './flags/run-flags';
import { HELP } from './help';
import type { ValidateFlags } from './validate/validate';

const FILES = 'manifests: files, folders, or - for standard input';

/** Every subcommand and flag. A subcommand's code loads only when it is called, and hands `exit` its exit code. */
export function createProgram(context: Context, exit: (code: number) => void): Command {
  const { out, err } = context;
  const program = new Command('podwright')
    .description(HELP.podwright.description)
    .version(`podwright ${version}`, '--version', 'print the version')
    .helpOption('-h, --help', 'print this help')
    .helpCommand('help [command]', "print a command's help")
    .addHelpText('after', HELP.podwright.after)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({
      writeOut: (text) => out.write(text),
      writeErr: (text) => err.write(text),
      // It quotes what was typed.
      outputError: (text) =>
        err.print(
          ...text
            .trimEnd()
            .split('\n')
            .map((line) => [line]),
        ),
    });

  const command = (name: Exclude<keyof typeof HELP, 'podwright'>, options: Option[] = []): Command => {
    const { summary, description, after } = HELP[name];
    const added = program.command(name).summary(summary).description(description).addHelpText('after', after);
    for (const option of options) added.addOption(option);
    return added.showHelpAfterError(`See podwright ${name} --help.`);
  };

  command('run', runOptions())
    .argument('<file...>', FILES)
    .action(async (files: string[], flags: RunFlags) =>
      exit(await (await import('./run/run')).run(files, flags, context)),
    );

  command('agent', agentOptions()).action(async (_, given: Command) => {
    const { agent } = await import('./agent/agent');
    exit(await agent(agentFlagsOf(given), context));
  });

  // It has a parser and a help of its own, which `main` calls before this one loads. This entry only lists it.
  const probe = program.command('probe').summary("check or wait for a target's health").argument('<target...>');

  command('validate', [
    new Option('--strict', 'let warnings fail too'),
    choice('--runtime <name>', 'warn of what this backend cannot honour; cri by default', RUNTIMES),
    ...pluginOptions(),
    outputOption(),
  ])
    .argument('<file...>', FILES)
    .action(async (files: string[], flags: ValidateFlags) => {
      const { validate } = await import('./validate/validate');
      exit(await validate(files, flags, context));
    });

  command('get', [...askOptions(), new Option('--names', 'print the names alone')])
    .argument('[pod...]', 'only these')
    .action(async (pods: string[], flags: GetFlags) =>
      exit(await (await import('./ask/get')).get(pods, flags, context)),
    );

  command('logs', [...logsOptions(), ...askOptions()])
    .argument('<pod>')
    .action(async (pod: string, flags: LogsFlags) =>
      exit(await (await import('./ask/logs')).logs(pod, flags, context)),
    );

  command('explain', [containerOption("leave out the pod's other containers"), ...askOptions()])
    .argument('<pod>')
    .action(async (pod: string, flags: ExplainFlags) => {
      const { explain } = await import('./ask/explain');
      exit(await explain(pod, flags, context));
    });

  command('exec', execOptions())
    .argument('<pod>', 'a pod, or TYPE/NAME for one of a workload or Service')
    .argument('<command...>')
    .action(async (pod: string, words: string[], flags: ExecFlags) =>
      exit(await (await import('./ask/exec')).exec(pod, words, flags, context)),
    );

  command('port-forward', portForwardOptions())
    .argument('<pod>', 'a pod, or TYPE/NAME for one of a workload or Service')
    .argument('<port...>', '[LOCAL:]REMOTE. An empty LOCAL is any free port')
    .action(async (pod: string, ports: string[], flags: PortForwardFlags) =>
      exit(await (await import('./ask/port-forward')).portForward(pod, ports, flags, context)),
    );

  command('completion')
    .addArgument(new Argument('<shell>').choices(SHELLS))
    .action(async (shell: Shell) => {
      const { PROBE_FLAGS } = await import('@podwright/prober/command');
      for (const [name, { short, value, choices, does }] of Object.entries(PROBE_FLAGS)) {
        const flags = `${short ? `-${short}, ` : ''}--${name}${value ? ' <value>' : ''}`;
        probe.addOption(choices ? choice(flags, does, choices) : new Option(flags, does));
      }
      out.write(completionScript(program, shell));
    });

  return program;
}
