import type { Probe, ProbeKind } from '@podwright/contracts';
import { resolvePort } from '@podwright/pod-model';
import { anything, invalid, fields, list, matching, oneOf, quote, suggestion, text, whole, type Check } from './checks';
import type { Members } from './members';

const portNumber = whole(1, 65535);
const count = whole(0);

const header = fields(
  {},
  {
    name: matching('letters, digits and dashes', /^[-A-Za-z\d]+$/),
    value: matching('one line of text', /^[^\r\n\0]*$/),
  },
);
const httpHeaders: Check<{ name: string; value: string }[]> = (value, where) =>
  list(value, where).map((each, index) => header(each, `${where}[${index}]`));

/** Checks a probe of the whole pod, and turns a port's name into its number. */
export function checkPodProbe(value: unknown, kind: ProbeKind, members: Members): Probe {
  const ports = [...members.values()].flatMap((container) => container.ports ?? []);
  const port: Check<number> = (given, where) => {
    if (typeof given !== 'string') return portNumber(given, where);
    const number = resolvePort(given, ports);
    if (number) return number;
    const names = ports.flatMap(({ name }) => name ?? []);
    throw invalid(where, `names ${quote(given)}, which no container declares. ${suggestion(given, names)}`);
  };

  const { exec, ...probe } = fields(
    {
      httpGet: fields({ path: text, host: text, scheme: oneOf('HTTP', 'HTTPS'), httpHeaders }, { port }),
      tcpSocket: fields({ host: text }, { port }),
      grpc: fields({ service: text }, { port }),
      exec: anything,
      initialDelaySeconds: count,
      periodSeconds: count,
      timeoutSeconds: count,
      successThreshold: count,
      failureThreshold: count,
      terminationGracePeriodSeconds: whole(1),
    },
    {},
  )(value, '');

  if (exec !== undefined) throw invalid('exec', 'has no container to run in. Use httpGet, tcpSocket or grpc.');
  if ([probe.httpGet, probe.tcpSocket, probe.grpc].filter(Boolean).length !== 1) {
    throw invalid('', 'must have exactly one of httpGet, tcpSocket and grpc.');
  }
  if (kind !== 'readiness' && (probe.successThreshold ?? 1) > 1) {
    throw invalid('successThreshold', `must be 1 for a ${kind} probe.`);
  }
  if (kind === 'readiness' && probe.terminationGracePeriodSeconds) {
    throw invalid('terminationGracePeriodSeconds', 'must not be set for a readiness probe.');
  }
  return probe;
}
