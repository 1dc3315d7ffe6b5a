export interface ProbeFlag {
  type: 'string' | 'boolean';
  short?: string;
  multiple?: boolean;
  /** What the help calls its value. */
  value?: string;
  choices?: readonly string[];
  does: string;
}

export const FLAGS = {
  timeout: { type: 'string', short: 't', value: 'DURATION', does: 'wait until all pass, for this long; 0 has no end' },
  interval: { type: 'string', short: 'i', value: 'DURATION', does: 'between attempts (default: 250ms)' },
  delay: { type: 'string', short: 'd', value: 'DURATION', does: 'before the first attempt' },
  'attempt-timeout': { type: 'string', value: 'DURATION', does: 'for each attempt (default: 1s)' },
  'success-threshold': { type: 'string', value: 'COUNT', does: 'passes in a row that it takes (default: 1)' },
  'failure-threshold': { type: 'string', value: 'COUNT', does: 'failures in a row that --watch takes (default: 1)' },
  reverse: { type: 'boolean', short: 'r', does: 'want the targets down' },
  watch: { type: 'boolean', does: 'print each change, until Ctrl-C or the timeout' },
  header: {
    type: 'string',
    short: 'H',
    multiple: true,
    value: "'NAME: VALUE'",
    does: 'for HTTP and gRPC; may be repeated',
  },
  method: { type: 'string', short: 'X', value: 'METHOD', does: 'for HTTP (default: GET)' },
  'expect-status': {
    type: 'string',
    multiple: true,
    value: 'LIST',
    does: 'such as 200,401 or 200-299 (default: 200-399)',
  },
  'expect-body': { type: 'string', value: 'TEXT', does: 'the body must contain this' },
  'expect-body-regex': { type: 'string', value: 'PATTERN', does: 'the body must match this' },
  'expect-json': { type: 'string', value: 'JSON', does: 'the body must be JSON that contains this' },
  'expect-header': {
    type: 'string',
    multiple: true,
    value: "'NAME: VALUE'",
    does: 'the reply must have this; may be repeated',
  },
  insecure: { type: 'boolean', short: 'k', does: "do not verify the server's certificate" },
  ca: { type: 'string', value: 'FILE', does: "verify the server's certificate against these" },
  cert: { type: 'string', value: 'FILE', does: 'present this client certificate' },
  key: { type: 'string', value: 'FILE', does: "the client certificate's key" },
  'server-name': { type: 'string', value: 'NAME', does: 'the name to ask for and to expect' },
  output: {
    type: 'string',
    short: 'o',
    value: 'FORMAT',
    choices: ['text', 'json'],
    does: 'text, or json for one object a line',
  },
  quiet: { type: 'boolean', short: 'q', does: 'print nothing but usage errors' },
  version: { type: 'boolean', does: 'print the version' },
  help: { type: 'boolean', short: 'h', does: 'show this' },
} as const satisfies Record<string, ProbeFlag>;

/** The command's flags by their long names, for a host command's shell completion. */
export const PROBE_FLAGS: Readonly<Record<string, ProbeFlag>> = FLAGS;
