import { PROBE_FLAGS, type ProbeFlag } from './flags-table';

const lineFor = ([name, { short, value = '', does }]: [string, ProbeFlag]): string =>
  `  ${short ? `-${short},` : '   '} --${name} ${value}`.padEnd(39) + does;

export const help = (name: string): string => `Usage: ${name} [OPTIONS] TARGET... [-- COMMAND]

Checks health by Kubernetes' rules. With no --timeout it makes one attempt.
COMMAND runs once every target has passed.

Targets:
  http://HOST[:PORT]/PATH              also https://, and h2c:// for cleartext HTTP/2
  tcp://HOST:PORT                      also HOST:PORT, :PORT and tcp:PORT
  grpc://HOST:PORT[/SERVICE]           also grpcs://
  postgres://[USER@]HOST[:PORT][/DB]
  mysql://HOST[:PORT]
  redis://[USER:PASSWORD@]HOST[:PORT]  also rediss://
  http://unix:/SOCKET[:/PATH]          a Unix socket, under any of these schemes
  file:PATH                            it exists
  '{"exec":{"command":["true"]}}'      a Kubernetes Probe, as JSON

Options:
${Object.entries(PROBE_FLAGS).map(lineFor).join('\n')}

Durations take a unit: 500ms, 30s, 1m30s.
Exit status: 0 healthy, 1 unhealthy, 2 bad usage, 124 timed out; or else COMMAND's.

Examples:
  ${name} http://localhost:8080/healthz
  ${name} --expect-json '{"status":"UP"}' http://localhost:8080/health
  ${name} -t 30s postgres://localhost grpc://localhost:50051/shop -- npm test
`;
