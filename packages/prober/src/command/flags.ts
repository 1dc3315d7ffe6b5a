import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { messageOf, PodwrightError, statusRanges, type HttpExpectation } from '@podwright/contracts';
import { parseDuration } from '@podwright/pod-model';
import { prepare, type Prepared } from '../standalone/prepare';
import type { ProbeSpec, ProbeTiming, TargetOptions } from '../standalone/target';
import { optionsShape } from '../standalone/validate';
import { FLAGS } from './flags-table';

type Flags = ReturnType<typeof parseArgs<{ options: typeof FLAGS }>>['values'];

export interface Invocation {
  mode: 'once' | 'wait' | 'watch';
  targets: Prepared[];
  /** Absent or 0 for no end. */
  timeoutMs?: number;
  reverse: boolean;
  output: 'text' | 'json' | 'none';
  command: string[];
}

/** A flag whose value was left out takes the next target for it, and the message then quotes that URL. */
const usage = (message: string): PodwrightError =>
  new PodwrightError('invalid-argument', message.replace(/:\/\/.*@/s, '://').replace(/(password=)[^"']*/gi, '$1…'));

/** Throws for bad usage, before anything is probed. */
export function readInvocation(argv: string[]): Invocation | 'help' | 'version' {
  const split = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const command = argv.slice(split + 1);
  const { values: flags, positionals } = parse(argv.slice(0, split));
  if (flags.help) return 'help';
  if (flags.version) return 'version';

  const { output = 'text', reverse = false } = flags;
  const mode = flags.watch ? 'watch' : flags.timeout === undefined ? 'once' : 'wait';
  if (positionals.length === 0) throw usage('Give a target, such as http://localhost:8080/healthz');
  if (split < argv.length && !command[0]) throw usage('Give a command after --');
  if (output !== 'text' && output !== 'json') throw usage('--output: must be text or json');
  if (mode === 'watch' && command.length > 0) throw usage('--watch runs no command. Leave one of them out');
  if (mode !== 'watch' && flags['failure-threshold']) throw usage('--failure-threshold needs --watch');
  const repeating = (['interval', 'success-threshold'] as const).find((name) => flags[name] !== undefined);
  if (mode === 'once' && repeating)
    throw usage(`--${repeating} needs --timeout or --watch: with neither there is one attempt`);

  const options = optionsOf(flags);
  const how = { overrides: timingOf(flags), waiting: mode === 'wait' };
  const targets = positionals.map((text, index) =>
    prepare(readTarget(text), options, { ...how, path: positionals.length > 1 ? `target ${index + 1}` : 'target' }),
  );
  const httpFlag = Object.keys(flags).find((name) => name === 'method' || name.startsWith('expect-'));
  if (httpFlag && !targets.some(({ settings }) => settings.action.httpGet)) {
    throw usage(`--${httpFlag} is for HTTP targets, and there is none`);
  }
  return {
    mode,
    targets,
    timeoutMs: duration(flags, 'timeout'),
    reverse,
    output: flags.quiet ? 'none' : output,
    command,
  };
}

function parse(args: string[]): { values: Flags; positionals: string[] } {
  try {
    return parseArgs({ args, options: FLAGS, allowPositionals: true });
  } catch (error) {
    // Node goes on to advise putting the word after `--`, which here would run it.
    throw usage(messageOf(error).split(/\.\s/)[0]!);
  }
}

function readTarget(text: string): ProbeSpec {
  if (!text.trimStart().startsWith('{')) return { url: text, failureThreshold: 1 };
  try {
    return JSON.parse(text) as ProbeSpec;
  } catch (error) {
    // Some of V8's messages quote the text, which may hold a password.
    throw usage(`A Probe must be JSON: ${messageOf(error).replace(/, (\.\.\.)?".*/s, '')}`);
  }
}

function timingOf(flags: Flags): ProbeTiming {
  const positive = (name: 'interval' | 'attempt-timeout'): number | undefined => {
    const ms = duration(flags, name);
    if (ms === 0) throw usage(`--${name}: must be more than 0`);
    return ms;
  };
  const count = (name: 'success-threshold' | 'failure-threshold'): number | undefined => {
    const text = flags[name];
    if (text !== undefined && !/^[1-9]\d{0,8}$/.test(text)) throw usage(`--${name}: must be a whole number, 1 or more`);
    return text === undefined ? undefined : Number(text);
  };
  return {
    initialDelayMilliseconds: duration(flags, 'delay'),
    periodMilliseconds: positive('interval'),
    timeoutMilliseconds: positive('attempt-timeout'),
    successThreshold: count('success-threshold'),
    failureThreshold: count('failure-threshold'),
    // A watch that discarded errors would have nothing to say of a command that cannot be run.
    countErrors: flags.watch,
  };
}

function optionsOf(flags: Flags): TargetOptions {
  const headers = new Map<string, string[]>();
  for (const [name, value] of headersOf(flags, 'header')) headers.set(name, [...(headers.get(name) ?? []), value]);
  const file = (name: 'ca' | 'cert' | 'key'): Buffer | undefined => {
    const path = flags[name];
    return path === undefined ? undefined : explained(`--${name}`, () => readFileSync(path));
  };
  const verify = flags.insecure ? false : undefined;
  const tls = { verify, ca: file('ca'), cert: file('cert'), key: file('key'), serverName: flags['server-name'] };
  const options = { headers: Object.fromEntries(headers), tls, method: flags.method, expect: expectationOf(flags) };
  try {
    optionsShape({})(options, '');
  } catch (error) {
    throw usage(
      messageOf(error)
        .replace(/^\.headers\.(.*?)(\[\d+\])?:/, '--header $1:')
        .replace(/^\.expect\.headers\./, '--expect-header ')
        .replace(/^\.expect\./, '--expect-')
        .replace(/^\.(tls\.)?/, '--')
        .replace('serverName', 'server-name'),
    );
  }
  return options;
}

function headersOf(flags: Flags, flag: 'header' | 'expect-header'): [name: string, value: string][] {
  return (flags[flag] ?? []).map((header) => {
    const [, name, value = ''] = /^([^:]+):[ \t]*(.*)$/s.exec(header) ?? [];
    if (!name) throw usage(`--${flag}: must be written 'Name: value'`);
    return [name, value];
  });
}

function expectationOf(flags: Flags): HttpExpectation {
  const { 'expect-body': text, 'expect-body-regex': pattern, 'expect-json': json } = flags;
  const status = flags['expect-status']?.flatMap((list) => list.split(',').map((each) => each.trim()));
  if (status && !statusRanges(status)) throw usage('--expect-status: must be such as 200, 200,401 or 200-299');
  if (text !== undefined && pattern !== undefined) throw usage('Give --expect-body or --expect-body-regex, not both');
  return {
    status,
    body: pattern === undefined ? text : explained('--expect-body-regex', () => new RegExp(pattern)),
    json: json === undefined ? undefined : explained('--expect-json', (): unknown => JSON.parse(json)),
    headers: flags['expect-header'] && Object.fromEntries(headersOf(flags, 'expect-header')),
  };
}

function duration(flags: Flags, name: 'timeout' | 'interval' | 'delay' | 'attempt-timeout'): number | undefined {
  const text = flags[name];
  return text === undefined ? undefined : explained(`--${name}`, () => parseDuration(text));
}

function explained<T>(what: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw usage(`${what}: ${messageOf(error)}`);
  }
}
