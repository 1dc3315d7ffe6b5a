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
  help: { type: 'boolean', short: 'h', does: 'show this' },
} as const satisfies Record<string, ProbeFlag>;

/** The command's flags by their long names, for a host command's shell completion. */
export const PROBE_FLAGS: Readonly<Record<string, ProbeFlag>> = FLAGS;
