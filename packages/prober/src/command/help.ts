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
  -t, --timeout DURATION             wait until all pass, for this long; 0 has no end
  -i, --interval DURATION            between attempts (default: 250ms)
  -d, --delay DURATION               before the first attempt
      --attempt-timeout DURATION     for each attempt (default: 1s)
      --success-threshold COUNT      passes in a row that it takes (default: 1)
      --failure-threshold COUNT      failures in a row that --watch takes (default: 1)
  -r, --reverse                      want the targets down
      --watch                        print each change, until Ctrl-C or the timeout
  -H, --header 'NAME: VALUE'         for HTTP and gRPC; may be repeated
  -k, --insecure                     do not verify the server's certificate
      --ca FILE                      verify it against these authorities
      --cert FILE                    present this client certificate
      --key FILE                     the client certificate's key
      --server-name NAME             the name to ask for and to expect
  -o, --output FORMAT                text, or json for one object a line
  -q, --quiet                        print nothing but usage errors
  -h, --help                         show this

Durations take a unit: 500ms, 30s, 1m30s.
Exit status: 0 healthy, 1 unhealthy, 2 bad usage, 124 timed out; or else COMMAND's.

Examples:
  ${name} http://localhost:8080/healthz
  ${name} -t 30s tcp://localhost:5432 grpc://localhost:50051/shop -- npm test
`;
