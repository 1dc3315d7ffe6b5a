import type { Backoff, ProbeAction, ProbeKind, ProbeSettings } from '@podwright/contracts';
import { PROBE_KINDS } from '@podwright/pod-model';
import type { ProbeOptions, RestartBackoff } from '../policy';
import { anything, invalid, fields, flag, map, matching, oneOf, positive, whole } from './checks';
import { checkExpectation } from './expectation';
import { member, type Members } from './members';

const options = fields(
  {
    periodMilliseconds: whole(1),
    timeoutMilliseconds: whole(1),
    mode: oneOf('Plaintext', 'TLS'),
    protocol: oneOf('HTTP1', 'HTTP2'),
    speaks: oneOf('postgres', 'mysql', 'redis'),
    expect: checkExpectation,
    countErrors: flag,
    handler: fields({ options: anything }, { name: matching('the name of a handler', /\S/) }),
  },
  {},
);
const optionsByKind = fields({ readiness: options, liveness: options, startup: options }, {});

/** By container. */
export type TunedProbes = ReadonlyMap<string, Partial<Record<ProbeKind, ProbeOptions>>>;

export function checkProbeOptions(value: unknown, members: Members): TunedProbes {
  const entries = Object.entries(map(value, '')).map(([name, given]) => {
    const container = member(members, name);
    const byKind = optionsByKind(given, name);
    for (const kind of PROBE_KINDS) {
      const [tuning, probe, where] = [byKind[kind], container[`${kind}Probe`], `${name}.${kind}`];
      if (!tuning) continue;
      if (!probe) throw invalid(where, `tunes a probe that is not there. Give ${name} a ${kind}Probe.`);
      if (tuning.mode && (!probe.grpc || tuning.handler)) throw invalid(`${where}.mode`, 'is only for a gRPC probe.');
      if (tuning.speaks && (!probe.tcpSocket || tuning.handler))
        throw invalid(`${where}.speaks`, 'is only for a tcpSocket probe.');
      if (tuning.expect && (!probe.httpGet || tuning.handler))
        throw invalid(`${where}.expect`, 'is only for an httpGet probe.');
      if (tuning.protocol && (!probe.httpGet || probe.httpGet.scheme === 'HTTPS' || tuning.handler)) {
        throw invalid(`${where}.protocol`, 'is only for an httpGet probe with the scheme HTTP.');
      }
    }
    return [name, byKind] as const;
  });
  return new Map(entries);
}

export function tuned(soFar: ProbeSettings, tuning: ProbeOptions): ProbeSettings {
  return {
    ...soFar,
    action: tunedAction(soFar.action, tuning),
    periodMs: tuning.periodMilliseconds ?? soFar.periodMs,
    timeoutMs: tuning.timeoutMilliseconds ?? soFar.timeoutMs,
    countErrors: tuning.countErrors ?? soFar.countErrors,
  };
}

function tunedAction(action: ProbeAction, { handler, mode, protocol, speaks, expect }: ProbeOptions): ProbeAction {
  if (handler) return { handler };
  if (mode && action.grpc) return { grpc: { ...action.grpc, mode } };
  if (speaks && action.tcpSocket) return { tcpSocket: { ...action.tcpSocket, speaks } };
  if (action.httpGet)
    return { httpGet: { ...action.httpGet, ...(protocol && { protocol }), ...(expect && { expect }) } };
  return action;
}

const backoff = fields({ initialSeconds: positive, maxSeconds: positive }, {});

export function checkBackoff(value: unknown): RestartBackoff {
  const checked = backoff(value, '');
  const { initialSeconds = 0, maxSeconds = Infinity } = checked;
  if (initialSeconds > maxSeconds) throw invalid('initialSeconds', 'must not be more than maxSeconds.');
  return checked;
}

/** Where only one end is given, the other gives way to it. */
export function backedOff(soFar: Backoff, { initialSeconds, maxSeconds }: RestartBackoff): Backoff {
  const initialMs = initialSeconds ? initialSeconds * 1000 : soFar.initialMs;
  const maxMs = maxSeconds ? maxSeconds * 1000 : Math.max(soFar.maxMs, initialMs);
  return { initialMs: Math.min(initialMs, maxMs), maxMs };
}
