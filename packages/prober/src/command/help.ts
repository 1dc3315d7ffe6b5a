import { PROBE_FLAGS, type ProbeFlag } from './flags-table';

const lineFor = ([name, { short, value = '', does }]: [string, ProbeFlag]): string =>
  `  ${short ? `-${short},` : '   '} --${name} ${value}`.padEnd(37) + does;

export const help = (name: string): string => `Usage: ${name} [OPTIONS] TARGET... [-- COMMAND]

Checks health by Kubernetes' rules. With no --timeout it makes one attempt.
COMMAND runs once every target has passed.

Targets:
  http://HOST[:PORT]/PATH            also https://, and h2c:// for cleartext HTTP/2
  tcp://HOST:PORT
  grpc://HOST:PORT[/SERVICE]         also grpcs://
  http://unix:/SOCKET[:/PATH]        a Unix socket, under any of these schemes
  '{"exec":{"command":["true"]}}'    a Kubernetes Probe, as JSON

Options:
${Object.entries(PROBE_FLAGS).map(lineFor).join('\n')}

Durations take a unit: 500ms, 30s, 1m30s.
Exit status: 0 healthy, 1 unhealthy, 2 bad usage, 124 timed out; or else COMMAND's.

Examples:
  ${name} http://localhost:8080/healthz
  ${name} -t 30s tcp://localhost:5432 grpc://localhost:50051/shop -- npm test
`;
